#include "core/encode/readout.hpp"

#include <algorithm>

#include "core/base/dtype.hpp"
#include "core/base/text.hpp"
#include "core/encode/backward.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

void require_floating(const ConstView& gradients, bool is_complex_wanted, std::string_view role) {
  const DType scalar = scalar_type(gradients.dtype());
  if (is_complex(gradients.dtype()) == is_complex_wanted &&
      (scalar == DType::float32 || scalar == DType::float64)) {
    return;
  }
  throw InvalidArgument{concat("the gradients of these ", role, " are ",
                               is_complex_wanted ? "complex64 or complex128" : "float32 or float64",
                               ", not ", describe(gradients.shape(), gradients.dtype()))};
}

class ReadoutPass {
 public:
  ReadoutPass(Operation& op, const EncodePlan& plan, Readout& readout, const ReadoutCall& call)
      : op_{op},
        plan_{plan},
        readout_{readout},
        call_{call},
        circuit_{lowered_of(*plan.circuit()->state)},
        rows_{call.samples.shape.rows},
        weights_{op, *plan.circuit(), rows_},
        simulator_{
            op,
            workspace_,
            circuit_,
            {workspace_, *circuit_, readout.programs(), call.dtype, call.cotangents.has_value()}} {
    const std::int64_t amplitudes =
        std::int64_t{1}
        << std::ranges::max_element(readout.programs(), {}, &Program::qubits)->qubits;
    states_ = workspace_.reserve(amplitudes, call.dtype);
    if (call.cotangents) adjoints_ = workspace_.reserve(amplitudes, call.dtype);
    if (call.values) readout.reserve(workspace_, scalar_type(call.dtype));
    if (sums_weights()) by_row_ = workspace_.reserve(circuit_->weights, DType::float64);
    const bool undoes_start = plan.has_form() && call.sample_gradients;
    const std::size_t elsewhere =
        undoes_start ? BackwardPass::row_bytes(plan, call.samples.shape.cols, call.dtype) : 0;
    workspace_.allocate(op, rows_, call.memory_budget, elsewhere);
    if (undoes_start) {
      start_pass_.emplace(op, plan, call.samples.shape.cols,
                          Shape{workspace_.rows_at_once(), amplitudes}, call.dtype);
    }
  }

  void queue() {
    hal::StatusWord status = op_.status(plan_.qubits());
    for (std::int64_t first = 0; first < rows_; first += workspace_.rows_at_once()) {
      status.first_row = first;
      queue_rows(first, std::min(workspace_.rows_at_once(), rows_ - first), status);
    }
    if (rows_ == 0) add_weight_gradients(0, 0);
  }

 private:
  [[nodiscard]] bool sums_weights() const {
    return call_.weight_gradients && call_.weight_gradients->shape.rows != rows_;
  }

  void queue_rows(std::int64_t first, std::int64_t rows, hal::StatusWord status) {
    const auto own_rows = [&](const ViewState& all) { return slice_rows(all, first, rows); };
    simulator_.set_rows(weights_.with(call_.samples, first, rows), status);
    for (std::size_t index = 0; index < readout_.programs().size(); ++index) {
      const Program& program = readout_.programs()[index];
      const Shape shape{rows, std::int64_t{1} << program.qubits};
      const StateRun run{op_, workspace_, index, first, workspace_.view(states_, shape)};
      if (plan_.has_form()) {
        plan_.launch(
            op_, {plan_.by_bit(call_.samples, first, rows), run.states, plan_.qubits(), status});
      }
      simulator_.run(program, run.states, !plan_.has_form());
      if (call_.values) readout_.measure(run, own_rows(*call_.values));
      if (!call_.cotangents) continue;

      const Operand adjoints = workspace_.view(adjoints_, shape);
      readout_.start_adjoints(run, own_rows(*call_.cotangents), adjoints);
      simulator_.undo(program, run.states, adjoints, start_pass_.has_value());
      if (call_.sample_gradients) {
        const ViewState gradients = own_rows(*call_.sample_gradients);
        if (start_pass_) start_pass_->queue({own_rows(call_.samples), adjoints, gradients}, status);
        simulator_.write_gradients(program, hal::Opcode::feature,
                                   matrix_of(slice_columns(gradients, 0, circuit_->features)),
                                   start_pass_ || index > 0);
      }
      if (call_.weight_gradients) {
        const ViewState gradients =
            sums_weights() ? transposed(workspace_.view(by_row_, {circuit_->weights, rows}))
                           : own_rows(*call_.weight_gradients);
        simulator_.write_gradients(program, hal::Opcode::weight, matrix_of(gradients), index > 0);
      }
    }
    add_weight_gradients(first, rows);
  }

  void add_weight_gradients(std::int64_t first, std::int64_t rows) {
    if (!sums_weights() || circuit_->weights == 0) return;
    op_.launch(hal::AddParts{folded(op_, workspace_.view(by_row_, {circuit_->weights, rows})),
                             *call_.weight_gradients, first > 0});
  }

  Operation& op_;
  const EncodePlan& plan_;
  Readout& readout_;
  const ReadoutCall& call_;
  std::shared_ptr<const Lowered> circuit_;
  std::int64_t rows_;
  Weights weights_;
  Workspace workspace_;
  Simulator simulator_;
  Workspace::Part states_;
  Workspace::Part adjoints_;
  Workspace::Part by_row_;
  std::optional<BackwardPass> start_pass_;
};

}  // namespace

void ReadoutCall::write_gradients(Operation& op, const Encoding& encoding,
                                  const Gradients& gradients) {
  const Recipe& recipe = recipe_of(encoding);
  if (gradients.samples) {
    require_gradient(encoding);
    require_floating(*gradients.samples, is_complex(samples.dtype), "samples");
    if (gradients.samples->shape() != samples.shape) {
      throw InvalidArgument{
          concat("the gradients of ", describe(samples.shape, samples.dtype),
                 " samples have that shape, not ",
                 describe(gradients.samples->shape(), gradients.samples->dtype()))};
    }
    sample_gradients = op.write(*gradients.samples, "gradients");
  }
  if (!gradients.weights) return;
  require_floating(*gradients.weights, false, "weights");
  const int count = recipe.circuit ? recipe.circuit->state->weights : 0;
  const View given = as_rows_of_weights(*gradients.weights, count);
  const bool may_sum = count == 0 || recipe.circuit->weights->shape().rows == 1;
  const auto [rows, cols] = given.shape();
  if (cols != count || (rows != samples.shape.rows && !(rows == 1 && may_sum))) {
    throw InvalidArgument{concat("the gradients of the weights are ", may_sum ? "1 or " : "",
                                 counted(samples.shape.rows, "row"), " of ", count, ", not ",
                                 describe(given.shape(), given.dtype()))};
  }
  weight_gradients = op.write(given, "gradients of the weights");
}

void queue_readout(Operation& op, const EncodePlan& plan, Readout& readout,
                   const ReadoutCall& call) {
  ReadoutPass{op, plan, readout, call}.queue();
}

}  // namespace qferry::detail
