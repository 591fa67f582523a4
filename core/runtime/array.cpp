#include "qferry/array.hpp"

#include "core/base/host_memory.hpp"
#include "core/runtime/buffer.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/operation.hpp"
#include "core/runtime/trace.hpp"
#include "core/runtime/transfer.hpp"
#include "core/runtime/validate.hpp"

namespace qferry {

using detail::Internals;

Array::Array(const Stream& stream, Shape shape, DType dtype,
             std::shared_ptr<MemoryResource> resource)
    : state_{detail::allocate_matrix(stream, shape, dtype, std::move(resource))} {}

Array::Array(const Stream& stream, const ConstView& source,
             std::shared_ptr<MemoryResource> resource) {
  const detail::ViewState& view = Internals::state(source);
  detail::check_for_copy(view, stream.device(), "values");
  state_ = detail::allocate_matrix(stream, view.shape, view.dtype, std::move(resource));
  detail::copy_matrix(stream, state_, view);
}

const Stream& Array::stream() const { return state_.buffer->home(); }

void Array::wait() const { detail::wait_for_writes(state_); }

HostArray Array::to_host() const {
  const detail::Trace trace{"qferry::to_host"};
  wait();
  auto memory = detail::allocate_host(detail::dense_bytes(shape(), dtype()));
  detail::copy_matrix(stream(), detail::row_major_view(memory.get(), dtype(), shape()), state_);
  return Internals::make<HostArray>(std::move(memory), dtype(), shape());
}

Array::operator View() const { return Internals::make<View>(state_); }
Array::operator ConstView() const { return Internals::make<ConstView>(state_); }

HostArray::operator ConstView() const {
  return ConstView{data_.get(), dtype_, shape_, {shape_.cols, 1}, std::nullopt}.owned_by(data_);
}

struct detail::AccessScope {
  AccessScope(const ViewState& array, const Stream& stream, bool writes)
      : operation{stream, nullptr, Capture::allowed},
        view{array},
        open{std::make_shared<OpenAccess>(OpenAccess{stream, region_of(array), writes})} {
    writes ? operation.write_in_place(array) : operation.order(array);
    backend_of(stream).open_access(open->memory, writes);
    array.buffer->note_access(open);
  }
  AccessScope(const AccessScope&) = delete;
  AccessScope& operator=(const AccessScope&) = delete;
  ~AccessScope() {
    if (!open->writes) return;
    try {
      operation.inherit(view);  // changing part of a state does not mend a bad row
      operation.finish(view.buffer->writes().triangle_of(view));
    } catch (const std::exception&) {
      // A failed device tells whoever waits for it.
    }
  }

  Operation operation;
  ViewState view;
  std::shared_ptr<const OpenAccess> open;
};

std::shared_ptr<detail::AccessScope> detail::open_access(const ViewState& array,
                                                         const Stream& stream, bool writes) {
  const Trace trace{"qferry::access"};
  require_reachable(array, stream.device(), "values");
  return std::make_shared<AccessScope>(array, stream, writes);
}

}  // namespace qferry
