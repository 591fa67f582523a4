#include "backends/checker/kernels.hpp"

#include "backends/checker/stream.hpp"
#include "backends/cpu/kernels.hpp"
#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::hal::checker {
namespace {

Region region_of(const Matrix& matrix) {
  const auto size = static_cast<std::int64_t>(size_of(matrix.dtype));
  return {static_cast<std::byte*>(matrix.data),
          size,
          matrix.rows,
          matrix.cols,
          matrix.row_stride * size,
          matrix.col_stride * size};
}

Use reading(const Matrix& matrix) { return {region_of(matrix), false}; }
Use reading(const GridRef& grid) { return {Region::of_bytes(grid.data, grid.bytes), false}; }
Use writing(const Matrix& matrix) { return {region_of(matrix), true}; }

/// Matrices that lie one below another count as one, or the history would grow with their square.
void add_batch(std::vector<Use>& uses, const Batch& batch, bool writes) {
  Matrix matrix = batch.first;
  if (batch.stride == matrix.cols * matrix.col_stride) {
    matrix.cols *= batch.count;
  } else if (batch.stride == matrix.rows * matrix.row_stride) {
    matrix.rows *= batch.count;
  } else {
    Region region = region_of(matrix);
    for (std::int64_t i = 0; i < (batch.stride == 0 ? 1 : batch.count); ++i) {
      region.data = static_cast<std::byte*>(matrix.data) + i * batch.stride * region.element_bytes;
      uses.push_back({region, writes});
    }
    return;
  }
  uses.push_back({region_of(matrix), writes});
}

Operation encoding(const EncodeArgs& args, std::function<void()> task) {
  return {"encode", {reading(args.samples), writing(args.states)}, std::move(task)};
}

Operation summing(const GradientArgs& args, Use states, Use cotangents,
                  std::function<void()> task) {
  return {
      "gradient", {reading(args.samples), states, cotangents, writing(args.sums)}, std::move(task)};
}

}  // namespace

void CheckedKernels::run(Stream& stream, Operation kernel, const StatusWord* status) const {
  for (const Use& use : kernel.uses) {
    if (is_own_(use.memory.data)) continue;
    throw DeviceError{detail::concat("a kernel on ", device_, " cannot reach host memory")};
  }
  if (status != nullptr) {
    kernel.uses.push_back({Region::of_bytes(status->worst, sizeof *status->worst), true});
  }
  submit(stream, std::move(kernel));
}

void CheckedKernels::run_declared(Stream& stream, cpu::DeclaredTask task) const {
  Operation kernel{task.name, {}, std::move(task.run)};
  for (const Batch& batch : task.read) add_batch(kernel.uses, batch, false);
  for (const Batch& batch : task.written) add_batch(kernel.uses, batch, true);
  run(stream, std::move(kernel), task.status);
}

void CheckedKernels::normalise(Stream& stream, const EncodeArgs& args, double pad_with) {
  run(stream, encoding(args, [=] { cpu::normalise(args, pad_with); }), &args.status);
}

void CheckedKernels::shift_phase(Stream& stream, const Matrix& states, double angle) {
  run_declared(stream,
               {"encode", {}, {cpu::one(states)}, [=] { cpu::shift_phase(states, angle); }});
}

void CheckedKernels::product(Stream& stream, const EncodeArgs& args, ProductMap map) {
  run(stream, encoding(args, [=] { cpu::product(args, map); }), &args.status);
}

void CheckedKernels::iqp(Stream& stream, const EncodeArgs& args) {
  run(stream, encoding(args, [=] { cpu::iqp(args); }), &args.status);
}

void CheckedKernels::layered(Stream& stream, const EncodeArgs& args, const Layers& layers) {
  run(stream, encoding(args, [=] { cpu::layered(args, layers); }), &args.status);
}

void CheckedKernels::pauli(Stream& stream, const EncodeArgs& args, const PauliPass& pass) {
  run(stream, encoding(args, [=] { cpu::pauli(args, pass); }), &args.status);
}

void CheckedKernels::product_gradients(Stream& stream, const GradientArgs& args, ProductMap map) {
  run(stream,
      {"gradient",
       {reading(args.samples), reading(args.cotangents), writing(args.sums)},
       [=] { cpu::product_gradients(args, map); }},
      &args.status);
}

void CheckedKernels::phase_gradients(Stream& stream, const GradientArgs& args,
                                     const std::optional<Layers>& layers) {
  run(stream, summing(args, reading(args.states), reading(args.cotangents),
                      [=] { cpu::phase_gradients(args, layers); }));
}

void CheckedKernels::undo_pauli(Stream& stream, const GradientArgs& args, const PauliPass& pass) {
  run(stream,
      summing(args, writing(args.states), writing(args.cotangents),
              [=] { cpu::undo_pauli(args, pass); }),
      &args.status);
}

void CheckedKernels::overlaps(Stream& stream, const GradientArgs& args, PadValue pad_with) {
  run(stream, summing(args, reading(args.states), reading(args.cotangents),
                      [=] { cpu::overlaps(args, pad_with); }));
}

void CheckedKernels::project(Stream& stream, const GradientArgs& args, const Matrix& gradients) {
  run(stream,
      {"gradient",
       {reading(args.states), reading(args.cotangents), reading(args.sums), writing(gradients)},
       [=] { cpu::project(args, gradients); }});
}

void CheckedKernels::add_tiles(Stream& stream, const Matrix& sums, const Matrix& totals) {
  run(stream,
      {"gradient", {reading(sums), writing(totals)}, [=] { cpu::add_tiles(sums, totals); }});
}

void CheckedKernels::gather(Stream& stream, const GatherArgs& args,
                            std::span<const GridPiece> on_host) {
  std::vector<Use> uses{{Region::of_bytes(args.target, args.bytes), true},
                        {Region::of_bytes(args.pieces, on_host.size_bytes()), false}};
  for (std::size_t i = 0; i < args.count; ++i) {
    const std::size_t bytes = on_host[i + 1].offset - on_host[i].offset;
    // Neighbours count as one, or the history would grow with the square of the grids.
    if (Region& last = uses.back().memory; i > 0 && last.data + last.bytes() == on_host[i].source) {
      last = Region::of_bytes(last.data, last.bytes() + bytes);
    } else {
      uses.push_back({Region::of_bytes(on_host[i].source, bytes), false});
    }
  }
  run(stream, {"copy of grids", std::move(uses), [=] { cpu::gather(args); }});
}

void CheckedKernels::lookup(Stream& stream, const LookupArgs& args) {
  run(stream, {"lookup", {reading(args.grid), reading(args.places), writing(args.values)}, [=] {
                 cpu::lookup(args);
               }});
}

void CheckedKernels::sample(Stream& stream, const SampleArgs& args) {
  run(stream,
      {"sampling",
       {reading(args.grid), reading(args.places), writing(args.values)},
       [=] { cpu::sample(args); }},
      &args.status);
}

void CheckedKernels::to_dense(Stream& stream, const DenseArgs& args) {
  run(stream,
      {"dense export", {reading(args.grid), writing(args.values)}, [=] { cpu::to_dense(args); }});
}

}  // namespace qferry::hal::checker
