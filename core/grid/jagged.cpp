#include "qferry/jagged.hpp"

#include <algorithm>

#include "core/base/dtype.hpp"
#include "core/grid/inspect.hpp"
#include "core/hal/index_grid.hpp"
#include "core/runtime/operation.hpp"
#include "qferry/copy.hpp"

namespace qferry {

Jagged Jagged::join(const Stream& stream, const std::vector<ConstView>& parts) {
  using namespace detail;
  if (parts.empty()) return {Array{stream, {0, 3}, DType::int32}, {0}};
  const auto has_rows = [](const ConstView& part) { return part.shape().rows > 0; };
  const auto found = std::ranges::find_if(parts, has_rows);
  const ConstView& model = found != parts.end() ? *found : parts.front();

  DType dtype = model.dtype();
  std::vector<std::int64_t> offsets{0};
  for (const ConstView& part : parts) {
    offsets.push_back(offsets.back() + std::max<std::int64_t>(0, part.shape().rows));
    if (!has_rows(part)) continue;
    if (part.shape().cols != model.shape().cols || is_complex(part.dtype())) {
      nvdb::refuse("the rows of grid ", offsets.size() - 2, " are ",
                   describe(part.shape(), part.dtype()), ", but must be real, and have ",
                   counted(model.shape().cols, "column"), " as the first do");
    }
    if (part.dtype() == dtype) continue;
    // A point of float32 is rounded to its voxel otherwise than its float64 twin.
    if (part.dtype() == DType::float32 || dtype == DType::float32) {
      nvdb::refuse("the rows of grid ", offsets.size() - 2, " are ", name_of(part.dtype()),
                   ", and earlier ones ", name_of(dtype), "; give them one type");
    }
    dtype = is_integer(dtype) && is_integer(part.dtype()) ? DType::int64 : DType::float64;
  }

  const View all = Array{stream, {offsets.back(), model.shape().cols}, dtype};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (is_empty(parts[i].shape())) continue;
    const View own = all.rows(offsets[i], parts[i].shape().rows);
    if (parts[i].dtype() == dtype) {
      static_cast<void>(copy_into(stream, parts[i], own));
      continue;
    }
    Operation op{stream, "qferry::join"};
    op.launch(hal::WidenValues{op.read(parts[i], "rows"), op.write(own, "joined rows")});
    op.finish();
  }
  return {all, offsets};
}

}  // namespace qferry
