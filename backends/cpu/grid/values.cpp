#include "backends/common/grid/values.hpp"
#include "backends/cpu/kernel_support.hpp"
#include "backends/cpu/kernels.hpp"
#include "core/hal/grid.hpp"

namespace qferry::hal::cpu {
namespace {

void lookup(const LookUpVoxels& args) {
  visit_tree(args.grid.type, [&]<class T>(std::type_identity<T> /*tree*/) {
    for_each_item(args.values.rows, [&](std::int64_t row) { look_up_row<T>(args, row); });
  });
}

void sample(const SampleGrid& args) {
  visit_sampler(args, [&]<class T>(std::type_identity<T> /*tree*/, const auto& map) {
    for_each_item(args.values.rows, [&](std::int64_t row) {
      sample_row<T>(args, map, args.is_nearest, row,
                    [&](Fault fault) { report(args.status, row, fault); });
    });
  });
}

void to_dense(const ExportDense& args) {
  const std::int64_t runs = runs_per_line(args);
  visit_tree(args.grid.type, [&]<class T>(std::type_identity<T> /*tree*/) {
    for_each_item(args.extent[0] * args.extent[1] * runs,
                  [&](std::int64_t run) { export_run<T>(args, runs, run); });
  });
}

const Registration values_kernels{lookup, sample, to_dense};

}  // namespace

}  // namespace qferry::hal::cpu
