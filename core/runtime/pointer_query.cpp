#include "qferry/pointer_query.hpp"

#include "core/runtime/internals.hpp"

namespace qferry {

PointerInfo PointerQuery::classify(const void* pointer, std::size_t bytes) const {
  const auto facts = detail::backend_of(device_).pointers().classify(pointer, bytes);
  PointerInfo info{facts.kind, facts.extent, std::nullopt};
  if (facts.holder != nullptr) info.device = detail::handle_of(*facts.holder);
  if (info.device && detail::state_of(*info.device).plain_blocks.is_idle(pointer)) return {};
  return info;
}

}  // namespace qferry
