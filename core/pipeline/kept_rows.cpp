#include "core/pipeline/kept_rows.hpp"

#include "core/runtime/layout.hpp"

namespace qferry::detail {
namespace {

class KeptRows final : public Reader {
 public:
  KeptRows(std::shared_ptr<const Spool> spool, DType dtype, std::int64_t width,
           const ReadRequest& request)
      : spool_{std::move(spool)},
        blocks_{request.blocks},
        row_bytes_{dense_bytes({1, width}, dtype)} {
    layout.dtype = dtype;
    layout.width = width;
    layout.rows = static_cast<std::int64_t>(spool_->size() / row_bytes_);
    layout.may_lack_values = false;
    layout.part_rows = even_parts(*layout.rows, request.rows_per_piece(row_bytes_));
  }

  std::optional<Part> part(std::size_t index) override {
    if (index >= layout.part_rows.size()) return std::nullopt;
    const std::int64_t first = static_cast<std::int64_t>(index) * layout.part_rows.front();
    const auto decode = [this, first, rows = layout.part_rows[index]](const Emit& emit) {
      Chunk chunk{.samples = blocks_->take_rows({rows, layout.width}, layout.dtype),
                  .bytes = rows * row_bytes_};
      spool_->read_at(first * row_bytes_,
                      {static_cast<std::byte*>(chunk.samples.data), chunk.bytes});
      emit(std::move(chunk));
    };
    return Part{decode, first};
  }

 private:
  std::shared_ptr<const Spool> spool_;
  std::shared_ptr<BlockPool> blocks_;
  std::size_t row_bytes_;
};

}  // namespace

Source source_of_kept_rows(std::shared_ptr<const Spool> spool, DType dtype, std::int64_t width) {
  return {"",
          [spool = std::move(spool), dtype, width](const ReadRequest& request) {
            return std::make_unique<KeptRows>(spool, dtype, width, request);
          },
          true};
}

}  // namespace qferry::detail
