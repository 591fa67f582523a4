#include "core/runtime/make_room.hpp"

#include "core/runtime/capture.hpp"
#include "core/runtime/frameworks.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/quarantine.hpp"

namespace qferry::detail {

bool make_room(const Stream& stream, std::size_t bytes) {
  const Device device = stream.device();
  const binding::Frameworks& others = frameworks();
  if (device.is_cpu() || bytes > device.memory_bytes() || may_be_capturing(stream)) return false;
  if (others.release_caches == nullptr && !state_of(device).quarantine->holds_any()) return false;
  device.trim();  // first, since it lets go of their arrays too
  if (others.release_caches != nullptr) others.release_caches(device);
  return true;
}

}  // namespace qferry::detail
