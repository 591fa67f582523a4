#include "qferry/gradient.hpp"

#include "core/base/dtype.hpp"
#include "core/encode/backward.hpp"
#include "core/encode/qubits.hpp"
#include "core/encode/readout.hpp"
#include "core/encode/widen.hpp"

namespace qferry {
namespace detail {
namespace {

/// The states themselves, whose cotangents are the adjoints.
class WholeStates final : public Readout {
 public:
  explicit WholeStates(const CircuitState& circuit) : program_{whole_program(circuit)} {}

  [[nodiscard]] std::span<const Program> programs() const override { return {program_.get(), 1}; }
  void start_adjoints(const StateRun& run, const ViewState& cotangents,
                      const Operand& adjoints) override {
    run.op.copy(adjoints, cotangents);
  }

 private:
  std::shared_ptr<const Program> program_;
};

EncodePlan gradient_plan(const ConstView& samples, const ConstView& cotangents,
                         const Encoding& encoding) {
  const int qubits =
      qubits_of_states(Internals::state(cotangents), Internals::state(samples), "cotangents");
  return {encoding, resolve_qubits(encoding, samples, qubits)};
}

ReadoutCall gradient_call(Operation& op, const ConstView& samples, const ConstView& cotangents) {
  return {.samples = op.read(samples, "samples"),
          .dtype = cotangents.dtype(),
          .cotangents = op.read(cotangents, "cotangents")};
}

void queue_gradients(Operation& op, const EncodePlan& plan, const ReadoutCall& call) {
  if (plan.circuit()) {
    WholeStates states{*plan.circuit()->state};
    return queue_readout(op, plan, states, call);
  }
  if (!call.sample_gradients) return;
  const auto run = [&](const ViewState& samples, const ViewState& gradients) {
    BackwardPass pass{op, plan, samples.shape.cols, call.cotangents->shape, call.dtype};
    pass.queue({samples, *call.cotangents, gradients}, op.status(plan.qubits()));
  };
  if (!plan.lacks_angles(call.samples.shape)) return run(call.samples, *call.sample_gradients);
  const ViewState samples = widened(op, call.samples, plan.qubits());
  const ViewState gradients = op.scratch(samples.shape, call.sample_gradients->dtype);
  run(samples, gradients);
  op.copy(*call.sample_gradients, slice_columns(gradients, 0, call.samples.shape.cols));
}

}  // namespace
}  // namespace detail

Array encode_vjp(const Stream& stream, const ConstView& samples, const ConstView& cotangents,
                 const Encoding& encoding) {
  using namespace detail;
  Operation op{stream, "qferry::encode_vjp"};
  require_gradient(encoding);
  const EncodePlan plan = gradient_plan(samples, cotangents, encoding);
  const DType complex = resolve_dtype(encoding, samples.dtype(), std::nullopt);
  ReadoutCall call = gradient_call(op, samples, cotangents);
  call.sample_gradients =
      op.result(samples.shape(), is_complex(samples.dtype()) ? complex : scalar_type(complex));
  queue_gradients(op, plan, call);
  return op.finish(*call.sample_gradients);
}

Completion encode_vjp_into(const Stream& stream, const ConstView& samples,
                           const ConstView& cotangents, const Gradients& gradients,
                           const Encoding& encoding) {
  using namespace detail;
  Operation op{stream, "qferry::encode_vjp_into", Capture::allowed};
  const EncodePlan plan = gradient_plan(samples, cotangents, encoding);
  ReadoutCall call = gradient_call(op, samples, cotangents);
  call.write_gradients(op, encoding, gradients);
  queue_gradients(op, plan, call);
  return op.finish();
}

Completion encode_vjp_into(const Stream& stream, const ConstView& samples,
                           const ConstView& cotangents, const View& gradients,
                           const Encoding& encoding) {
  return encode_vjp_into(stream, samples, cotangents, Gradients{gradients}, encoding);
}

}  // namespace qferry
