// Apart from the rest of Fence, so that the contract suite can link one that leaves waits out.
#include "core/runtime/fence.hpp"
#include "core/runtime/internals.hpp"

namespace qferry::detail {

void Fence::order(const Stream& stream, const Event& after, Wait /*why*/) {
  backend_of(stream).wait(Internals::state(after));
}

}  // namespace qferry::detail
