#include "core/runtime/validate.hpp"

#include <unistd.h>

#include <cerrno>

#include "core/base/dtype.hpp"
#include "core/base/text.hpp"
#include "core/runtime/buffer.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/error.hpp"
#include "qferry/pointer_query.hpp"

namespace qferry::detail {
namespace {

template <class... Parts>
[[noreturn]] void refuse(const ViewState& view, std::string_view role, const Parts&... cause) {
  throw InvalidArgument{concat("the ", role, " (", describe(view.shape, view.dtype), " at ",
                               view.data, ") ", cause...)};
}

PointerInfo classify_as_host(const ViewState& view, Footprint range, std::string_view role) {
  for (const auto family : {started_gpus(), started_checkers()}) {
    if (family.empty()) continue;
    const PointerInfo info = PointerQuery{family.front()}.classify(range.begin, range.bytes);
    if (info.device) {
      refuse(view, role, "were given as host memory but are on ", info.device->name(),
             "; use device_view");
    }
    if (info.extent != Extent::unknown) return info;
  }
  return PointerQuery{Device::cpu()}.classify(range.begin, range.bytes);
}

/// What a graph allocates for itself is an address with nothing behind it until the graph runs.
bool may_be_of_graph(const ViewState& view, const Stream* stream) {
  if (stream == nullptr || !backend_of(*stream).is_capturing()) return false;
  // The system reads the address as a path, and says if that is impossible.
  return access(static_cast<const char*>(view.data), F_OK) != 0 && errno == EFAULT;
}

PointerInfo classify_as_gpu(const ViewState& view, Footprint range, std::string_view role,
                            const Stream* stream) {
  const Device declared = *view.device;
  const PointerQuery query{declared};
  PointerInfo info = query.classify(range.begin, range.bytes);
  if (info.kind == MemoryKind::pageable && may_be_of_graph(view, stream)) return {};
  if (info.kind == MemoryKind::pageable && range.begin != view.data) {
    // Negative strides that lead out of a good allocation are an overrun, not host memory.
    info = query.classify(view.data, 1);
    info.extent = Extent::outside;
  }
  if (info.kind == MemoryKind::pageable) {
    refuse(view, role, "are not memory of ", declared.name(),
           ": they are host memory (use host_view), freed, or the address of a pointer",
           " instead of its value");
  }
  if (info.kind == MemoryKind::pinned) {
    refuse(view, role, "are pinned host memory, not memory of ", declared.name(),
           "; use host_view");
  }
  if (info.device && info.device != declared) {
    refuse(view, role, "are on ", info.device->name(), ", not on ", declared.name());
  }
  return info;
}

}  // namespace

void validate(const ViewState& view, std::string_view role, const Stream* stream) {
  if (view.buffer || view.uses || dense_bytes(view.shape, view.dtype) == 0) return;
  if (view.data == nullptr) refuse(view, role, "have a null pointer");
  if (reinterpret_cast<std::uintptr_t>(view.data) % scalar_size(view.dtype) != 0) {
    refuse(view, role, "are not aligned to ", scalar_size(view.dtype), " bytes");
  }
  const Footprint range = footprint(view);
  const bool on_gpu = view.device && !view.device->is_cpu();
  const PointerInfo info =
      on_gpu ? classify_as_gpu(view, range, role, stream) : classify_as_host(view, range, role);
  if (info.extent == Extent::outside) {
    refuse(view, role, "span ", range.bytes,
           " bytes, which runs past their allocation; check the shape and strides");
  }
}

void require_reachable(const ViewState& view, Device device, std::string_view role) {
  if (view.device && !is_on(view, device)) {
    throw InvalidArgument{concat("the ", role, " are on ", view.device->name(),
                                 " but the call is on ", device.name(),
                                 "; work on their device, or copy them first")};
  }
}

void check_for_kernel(const ViewState& view, const Stream& stream, std::string_view role) {
  require_reachable(view, stream.device(), role);
  validate(view, role, &stream);
}

void check_for_copy(const ViewState& view, Device device, std::string_view role) {
  // Foreign memory of another device has no stream that we could order the copy with.
  if (!view.buffer) require_reachable(view, device, role);
  validate(view, role);
}

void require_distinct(const ViewState& view, std::string_view role) {
  if (!overlaps_itself(view)) return;
  throw InvalidArgument{concat("the strides (", view.strides.row, ", ", view.strides.col,
                               ") make the ", role, " overlap each other")};
}

void require_apart(const ViewState& output, std::string_view output_role, const ViewState& input,
                   std::string_view input_role) {
  require_distinct(output, output_role);
  if (footprint(input).meets(footprint(output))) {
    throw InvalidArgument{
        concat("the ", output_role, " overlap the ", input_role, "; use separate memory")};
  }
}

}  // namespace qferry::detail
