// Sums each float grid of a .nvdb file over its box, in a kernel of our own with NanoVDB's
// accessor.
#include <iostream>
#include <qferry/nanovdb.hpp>
#include <qferry/qferry.hpp>

namespace {

/// A block for each plane of the box.
__global__ void add_values(const nanovdb::FloatGrid* grid, double* total) {
  const auto box = grid->indexBBox();
  const auto accessor = grid->getAccessor();
  const int x = box.min()[0] + static_cast<int>(blockIdx.x);
  double sum = 0;
  for (int y = box.min()[1]; y <= box.max()[1]; ++y) {
    for (int z = box.min()[2] + static_cast<int>(threadIdx.x); z <= box.max()[2]; z += blockDim.x) {
      sum += accessor.getValue({x, y, z});
    }
  }
  atomicAdd(total, sum);
}

double sum_of(const qferry::Stream& stream, const qferry::GridStorage& grids, std::size_t index) {
  const double zero = 0;
  const qferry::Array total{stream, qferry::host_view(&zero, {1, 1})};
  const qferry::VoxelBox box = grids.info(index).box;
  if (box.min[0] <= box.max[0]) {
    // While these live, qferry orders the kernel with all other work on that memory.
    const qferry::GridAccess input = grids.access(stream);
    const auto output = total.access<double>(stream);
    const nanovdb::FloatGrid* grid = qferry::nanovdb_grid<float>(input, index);
    double* target = output.data();
    void* arguments[] = {&grid, &target};
    const cudaError_t error =
        cudaLaunchKernel(add_values, box.max[0] - box.min[0] + 1, 64, arguments, 0,
                         static_cast<cudaStream_t>(stream.native_handle()));
    if (error != cudaSuccess) throw qferry::DeviceError{cudaGetErrorString(error)};
  }
  const qferry::HostArray host = total.to_host();
  return host.values<double>()[0];
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw qferry::InvalidArgument{"usage: grid_kernel FILE.nvdb"};
  const qferry::Stream stream{qferry::Device::open("cuda")};
  const auto grids = qferry::GridStorage::read(stream, argv[1]);
  for (std::size_t index = 0; index < grids.size(); ++index) {
    if (grids.info(index).type != qferry::GridType::float32) continue;
    std::cout << grids.info(index).name << " sums to " << sum_of(stream, grids, index) << '\n';
  }
} catch (const qferry::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
