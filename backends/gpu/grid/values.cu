#include "backends/common/grid/values.hpp"
#include "backends/gpu/kernel_support.cuh"
#include "backends/gpu/kernels.hpp"
#include "core/hal/grid.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr int threads = 128;

__device__ __forceinline__ std::int64_t item_index() {
  return block_index() * threads + thread_index();
}

template <class T>
__global__ void __launch_bounds__(threads) look_up_voxels(LookUpVoxels args) {
  if (item_index() < args.values.rows) look_up_row<T>(args, item_index());
}

template <class T, class Real>
__global__ void __launch_bounds__(threads)
    sample_points(LookUpVoxels args, nvdb::Map<Real> map, StatusWord status) {
  const std::int64_t row = item_index();
  if (row >= args.values.rows) return;
  sample_row<T>(args, map, row, [&](Fault fault) { report(status, row, fault); });
}

template <class T>
__global__ void __launch_bounds__(threads)
    export_runs(ExportDense args, std::int64_t runs, std::int64_t count) {
  if (item_index() < count) export_run<T>(args, runs, item_index());
}

void lookup(Stream& stream, const LookUpVoxels& args) {
  visit_tree(args.grid.type, [&]<class T>(std::type_identity<T> /*tree*/) {
    launch(look_up_voxels<T>, stream, divide_up(args.values.rows, threads), threads, args);
  });
}

void sample(Stream& stream, const SampleGrid& args) {
  visit_sampler(
      args, [&]<class T, class Real>(std::type_identity<T> /*tree*/, const nvdb::Map<Real>& map) {
        launch(sample_points<T, Real>, stream, divide_up(args.values.rows, threads), threads, args,
               map, args.status);
      });
}

void to_dense(Stream& stream, const ExportDense& args) {
  const std::int64_t runs = runs_per_line(args);
  const std::int64_t count = args.extent[0] * args.extent[1] * runs;
  visit_tree(args.grid.type, [&]<class T>(std::type_identity<T> /*tree*/) {
    launch(export_runs<T>, stream, divide_up(count, threads), threads, args, runs, count);
  });
}

const Registration values_kernels{lookup, sample, to_dense};

}  // namespace

}  // namespace qferry::hal::gpu
