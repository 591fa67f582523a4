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

/// Samples a block of points in two passes. The first finds their leaves and asks for the values,
/// so that the misses of the cache overlap, where one point after another would wait for each.
template <class T, class Real>
class BlockSampler {
 public:
  static constexpr int size = 32;

  BlockSampler(const SampleGrid& args, const nvdb::Map<Real>& map) : args_{args}, map_{map} {}

  /// False, with nothing written, if a point is bad or far away.
  [[nodiscard]] bool try_sample(std::int64_t first, int count) {
    for (int i = 0; i < count; ++i) {
      Real point[3] = {};
      read_place(args_.places, first + i, point);
      Stop& stop = stops_[i];
      to_voxels(map_, point, stop.place);
      if (!is_addressable(stop.place)) return false;
      for (int axis = 0; axis < 3; ++axis) stop.whole[axis] = std::floor(stop.place[axis]);
      stop.voxel = voxel_at(stop.whole);
      stop.leaf = i > 0 && share_leaf(stop.voxel, stops_[i - 1].voxel) ? stops_[i - 1].leaf
                                                                       : tree_.leaf_at(stop.voxel);
      const std::uint32_t number = entry_of<T::leaf_bits, 0>(stop.voxel);
      __builtin_prefetch(tree_.memory_of(stop.leaf, number));
      __builtin_prefetch(tree_.memory_of(stop.leaf, (number + 72) % nvdb::leaf_voxels));
    }
    for (int i = 0; i < count; ++i) {
      const Stop& stop = stops_[i];
      typename T::Value corners[8];
      if (share_leaf(stop.voxel, corner_of(stop.voxel, 7))) {
        const std::uint32_t number = entry_of<T::leaf_bits, 0>(stop.voxel);
        for (int k = 0; k < 8; ++k)
          corners[k] = tree_.value_in(stop.leaf, number + (k & 4) * 16 + (k & 2) * 4 + (k & 1));
      } else {
        read_corners(tree_, stop.voxel, corners);
      }
      store_value<T>(args_.values, first + i, interpolate<T>(corners, stop.place, stop.whole));
    }
    return true;
  }

 private:
  struct Stop {
    Real place[3];
    Real whole[3];
    Voxel voxel;
    typename T::Place leaf;
  };

  static bool share_leaf(Voxel a, Voxel b) {
    return ((a.x ^ b.x) | (a.y ^ b.y) | (a.z ^ b.z)) >> T::leaf_bits == 0;
  }

  const SampleGrid& args_;
  const nvdb::Map<Real>& map_;
  T tree_{args_.grid};
  Stop stops_[size] = {};
};

void sample(const SampleGrid& args) {
  visit_sampler(args, [&]<class T, class Real>(std::type_identity<T> /*tree*/,
                                               const nvdb::Map<Real>& map) {
    detail::parallel_for(args.values.rows, 4096, [&](std::int64_t begin, std::int64_t end) {
      run_vectorised([&] {
        BlockSampler<T, Real> block{args, map};
        for (std::int64_t first = begin; first < end; first += block.size) {
          const auto count = static_cast<int>(std::min<std::int64_t>(block.size, end - first));
          if (block.try_sample(first, count)) continue;
          for (std::int64_t row = first; row < first + count; ++row) {
            sample_row<T>(args, map, row, [&](Fault fault) { report(args.status, row, fault); });
          }
        }
      });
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
