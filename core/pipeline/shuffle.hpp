#pragma once

#include "core/pipeline/job.hpp"

namespace qferry::detail {

/// The job's rows in a random order. The job must outlive them.
[[nodiscard]] std::unique_ptr<RowStream> shuffled_rows(const Job& job);

}  // namespace qferry::detail
