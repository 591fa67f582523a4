#include "backends/cpu/checker/kernels.hpp"

#include "backends/cpu/checker/stream.hpp"
#include "backends/cpu/kernels.hpp"
#include "core/runtime/text.hpp"
#include "qferry/error.hpp"

namespace qferry::backend::checker {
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

Operation encoding(const EncodeArgs& args, std::function<void()> task) {
  return {"encode", {reading(args.samples), writing(args.states)}, std::move(task)};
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

void CheckedKernels::normalise(Stream& stream, const EncodeArgs& args) {
  run(stream, encoding(args, [=] { cpu::normalise(args); }), &args.status);
}

void CheckedKernels::product(Stream& stream, const EncodeArgs& args, ProductMap map) {
  run(stream, encoding(args, [=] { cpu::product(args, map); }), &args.status);
}

void CheckedKernels::layered(Stream& stream, const EncodeArgs& args) {
  run(stream, encoding(args, [=] { cpu::layered(args); }), &args.status);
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

}  // namespace qferry::backend::checker
