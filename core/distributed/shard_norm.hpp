#pragma once

#include "core/distributed/steps.hpp"
#include "qferry/stream.hpp"
#include "qferry/view.hpp"

namespace qferry::detail {

/// Amplitude encoding of rows whose columns are shared among the ranks, with one sum over them.
/// The caller has ordered the stream with both views. A bad row is a failure of `own`.
void normalise_shard(Communicator& comm, OwnSteps& own, const Stream& stream,
                     const ViewState& samples, std::complex<double> pad_with,
                     const ViewState& shard);

}  // namespace qferry::detail
