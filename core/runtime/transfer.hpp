// Copies of validated views. A copy is done with host memory on return, unless it holds the owner.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "core/runtime/buffer.hpp"
#include "qferry/completion.hpp"
#include "qferry/stream.hpp"
#include "qferry/view.hpp"

namespace qferry::detail {

/// Copies between views of one shape and type, which check_for_copy() accepts on `stream`. The
/// source's status passes on.
Completion copy_matrix(const Stream& stream, const ViewState& target, const ViewState& source);

/// Room on `stream`'s device for host memory, in whichever layout is quickest to send.
[[nodiscard]] ViewState allocate_mirror(const Stream& stream, const ViewState& source);

/// Uploads `source`. As each run of rows arrives, `on_rows(first, count)` may queue work on it.
void fill_mirror(Fence& fence, const ViewState& mirror, const ViewState& source,
                 const std::function<void(std::int64_t, std::int64_t)>& on_rows);

/// Shows an array's bytes to `consume` in order, in pieces of whole elements and bounded size.
void download_in_pieces(const ViewState& array,
                        const std::function<void(std::span<const std::byte>)>& consume);

/// Whether the stream's kernels can use a view that check_for_kernel() accepts.
[[nodiscard]] inline bool is_in_reach(const ViewState& view, const Stream& stream) {
  return view.device || stream.device().is_cpu();
}

/// The view itself if they can, and else a copy.
[[nodiscard]] ViewState brought_in_reach(const Stream& stream, const ViewState& view);

/// Whether a call must be done with the view when it returns.
[[nodiscard]] inline bool is_bare_host(const ViewState& view) {
  return !view.device && !has_owner(view);
}

}  // namespace qferry::detail
