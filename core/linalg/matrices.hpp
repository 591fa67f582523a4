// Checking, copying and describing batches of matrices.
#pragma once

#include <memory>
#include <string_view>

#include "core/hal/blas.hpp"
#include "core/hal/linalg.hpp"
#include "qferry/completion.hpp"
#include "qferry/matrices.hpp"
#include "qferry/stream.hpp"

namespace qferry::detail {

[[nodiscard]] bool is_empty(const MatricesState& matrices);
[[nodiscard]] ViewState matrix_at(const MatricesState& matrices, std::int64_t index);
[[nodiscard]] MatricesState transposed(MatricesState matrices);

/// One view from the lowest byte of the batch to its highest.
[[nodiscard]] ViewState envelope(const MatricesState& matrices);
/// Throws InvalidArgument unless they are real, and memory that a call on `stream` can take.
void check_matrices(const MatricesState& matrices, const Stream& stream, std::string_view role);
/// Throws InvalidArgument if two elements may share an address.
void require_distinct(const MatricesState& matrices, std::string_view role);
/// False for batches that lie apart, and for blocks of one matrix, as in LAPACK's [A B].
[[nodiscard]] bool may_share_elements(const MatricesState& first, const MatricesState& second);

/// New memory without gaps on `stream`'s device, in the layout that is quickest to copy to.
[[nodiscard]] MatricesState allocate_like(const Stream& stream, const MatricesState& matrices);
/// For batches of one shape that are not empty.
Completion copy_matrices(const Stream& stream, const MatricesState& target,
                         const MatricesState& source);

[[nodiscard]] hal::Batch batch_of(const MatricesState& matrices);

/// A matrix as BLAS sees it.
struct BlasMatrix {
  hal::Panel panel;
  bool is_transposed;
};
/// Unset if BLAS cannot follow the strides.
[[nodiscard]] std::optional<BlasMatrix> for_blas(const ViewState& view);

}  // namespace qferry::detail
