#include "core/base/host_memory.hpp"
#include "core/grid/batch.hpp"
#include "core/grid/checksum.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/trace.hpp"
#include "core/runtime/transfer.hpp"

namespace qferry {
namespace detail {

void require_index(std::size_t index, std::size_t count) {
  if (index >= count) nvdb::refuse("there is no grid ", index, " among ", counted(count, "grid"));
}

const StoredGrid& GridBatch::at(std::size_t index) const {
  require_index(index, grids.size());
  return grids[index];
}

void GridBatch::append(nvdb::GridFacts facts) {
  const std::uint64_t offset = grids.empty() ? 0 : grids.back().offset + grids.back().bytes;
  auto shared = std::make_shared<const nvdb::GridFacts>(std::move(facts));
  grids.push_back({offset, shared->info.bytes, nvdb::head_shift(shared->head_end), shared});
}

ViewState allocate_bytes(const Stream& stream, std::size_t bytes,
                         const GridStorage::Resource& resource, std::size_t spare_bytes) {
  const Shape shape{1, static_cast<std::int64_t>(bytes + spare_bytes)};
  return part_of(allocate_matrix(stream, shape, DType::uint8, resource), 0, bytes);
}

ViewState part_of(ViewState memory, std::size_t offset, std::size_t bytes) {
  memory.data = static_cast<std::byte*>(memory.data) + offset;
  memory.dtype = DType::uint8;
  memory.shape = {1, static_cast<std::int64_t>(bytes)};
  memory.strides = {memory.shape.cols, 1};
  return memory;
}

GridStorage storage_of(GridBatch batch) {
  return Internals::make<GridStorage>(std::make_shared<const GridBatch>(std::move(batch)));
}

const GridBatch& batch_of(const GridStorage& grids) { return *Internals::state(grids); }

std::shared_ptr<std::byte> download(const GridBatch& batch, std::uint64_t offset,
                                    std::uint64_t bytes) {
  std::shared_ptr<std::byte> host = allocate_host(bytes);
  const ViewState source = part_of(batch.memory, offset, bytes);
  copy_matrix(batch.memory.buffer->home(), row_major_view(host.get(), DType::uint8, source.shape),
              source);
  return host;
}

void require_on(const Stream& stream, const GridBatch& batch) {
  if (is_on(batch.memory, stream.device())) return;
  nvdb::refuse("the grids are on ", batch.memory.buffer->home().device().name(),
               " but the call is on ", stream.device().name(),
               "; work on their device, or copy them first");
}

}  // namespace detail

GridAccess::GridAccess(const GridStorage& grids, const Stream& stream)
    : batch_{detail::Internals::state(grids)} {
  detail::require_on(stream, *batch_);
  scope_ = detail::open_access(batch_->memory, stream, false);
}

const void* GridAccess::data(std::size_t index, std::optional<GridType> expected) const& {
  const detail::StoredGrid& grid = batch_->at(index);
  if (const GridType type = grid.facts->info.type; expected && type != *expected) {
    nvdb::refuse("grid ", index, " holds ", name_of(type), ", not ", name_of(*expected));
  }
  return batch_->data(grid);
}

GridStorage::GridStorage(const Stream& stream)
    : GridStorage{detail::storage_of({detail::allocate_bytes(stream, 0, nullptr), {}})} {}

std::size_t GridStorage::size() const { return state_->grids.size(); }

std::size_t GridStorage::bytes() const {
  return static_cast<std::size_t>(state_->memory.shape.cols);
}

const GridInfo& GridStorage::info(std::size_t index) const { return state_->at(index).facts->info; }

GridPlace GridStorage::place(std::size_t index) const {
  const detail::StoredGrid& grid = state_->at(index);
  return {grid.offset, grid.bytes, grid.facts->info.type};
}

std::size_t GridStorage::find(std::string_view name) const {
  std::optional<std::size_t> found;
  for (std::size_t index = 0; index < size(); ++index) {
    if (info(index).name != name) continue;
    if (found) {
      nvdb::refuse("grids ", *found, " and ", index, " are both named '", name,
                   "'; choose one by its index");
    }
    found = index;
  }
  if (found) return *found;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < std::min<std::size_t>(size(), 8); ++index)
    names.push_back(detail::concat('\'', info(index).name, '\''));
  if (names.size() < size()) names.emplace_back("...");
  nvdb::refuse("no grid is named '", name, "' among ", detail::counted(size(), "grid"),
               names.empty() ? "" : ": ", detail::comma_separated(names));
}

ConstView GridStorage::memory() const { return detail::Internals::make<ConstView>(state_->memory); }

const Stream& GridStorage::stream() const { return state_->memory.buffer->home(); }

GridStorage GridStorage::to(const Stream& stream, const Resource& resource) const {
  const detail::Trace trace{"qferry::copy_grids"};
  detail::GridBatch copy{detail::allocate_bytes(stream, bytes(), resource), state_->grids};
  if (size() > 0) detail::copy_matrix(stream, copy.memory, state_->memory);
  return detail::storage_of(std::move(copy));
}

}  // namespace qferry
