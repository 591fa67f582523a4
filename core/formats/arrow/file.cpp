#include "core/formats/arrow/file.hpp"

#include <dlfcn.h>

#include <numeric>

#include "core/base/shared_library.hpp"
#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"
#include "core/formats/arrow/batches.hpp"
#include "core/formats/arrow/ipc_sizes.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

/// Loaded on first use, so that other programs do not pay for Arrow's start.
std::unique_ptr<ArrowFile> open_with_plugin(const std::filesystem::path& path, ArrowFormat format) {
  static const std::filesystem::path plugin = beside_qferry("libqferry_arrow.so");
  if (!exists(plugin)) {
    throw InvalidArgument{
        "this build of qferry reads no Parquet or Arrow files; install Apache Arrow "
        "(libparquet-dev, conda-forge's libparquet, or run ./dev setup) and rebuild"};
  }
  void* loaded = dlopen(plugin.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* open = loaded != nullptr ? dlsym(loaded, "qferry_open_arrow_file") : nullptr;
  if (open == nullptr) throw InvalidArgument{concat("cannot load Apache Arrow: ", dlerror())};
  return std::unique_ptr<ArrowFile>{
      reinterpret_cast<decltype(&qferry_open_arrow_file)>(open)(path.c_str(), format)};
}

ArrowOpener& arrow_opener() {
  static auto* const opener = new ArrowOpener{open_with_plugin};
  return *opener;
}

ArrowBatches batches_of(ArrowFile& file, const ReadRequest& request) {
  ArrowOwned<ArrowSchema> schema;
  file.export_schema(schema.held);
  return {schema.held, request, true};
}

class ArrowFileReader final : public Reader {
 public:
  ArrowFileReader(std::unique_ptr<InputFile> input, const std::filesystem::path& path,
                  ArrowFormat format, const ReadRequest& request)
      : input_{std::move(input)},
        path_{path},
        stamp_{stamp_of(path)},
        reopens_{format == ArrowFormat::ipc_stream},
        file_{arrow_opener()(path, format)},
        batches_{batches_of(*file_, request)} {
    for (std::size_t part = 0; part < file_->parts && !batches_.knows_widths(); ++part) {
      read(part, [this](const ArrowBatch& batch) {
        batches_.learn_widths(batch);
        return !batches_.knows_widths();
      });
    }
    batches_.describe(layout, file_->rows != 0);
    layout.rows = file_->rows;
    layout.part_rows = file_->part_rows;
    std::exclusive_scan(layout.part_rows.begin(), layout.part_rows.end(),
                        std::back_inserter(first_rows_), std::int64_t{0});

    const std::size_t row_bytes = dense_bytes({1, layout.width}, layout.dtype);
    const std::size_t columns = batches_.columns_read().size();
    // Each column of a batch has a fixed cost.
    batch_rows_ =
        std::max<std::int64_t>(request.rows_per_piece(row_bytes), columns > 64 ? 1024 : 1);
    // With too few row groups to go round, Arrow's threads share out the columns.
    uses_threads_ = columns > 1 && thread_count() > 1 &&
                    (std::cmp_less(file_->parts, thread_count()) || columns > 64);
    // Parquet is unpacked by pages and their dictionary, of 1 MiB each, and IPC by whole batches.
    constexpr std::size_t page_bytes = std::size_t{3} << 20;
    const auto ipc_bytes = [&] {
      const bool is_file = format == ArrowFormat::ipc_file;
      // A batch's last chunks keep it while the next is unpacked.
      return largest_ipc_batch(StoredBytes{*input_}, is_file) *
             (is_file && file_->parts < 2 ? 1 : 2);
    };
    const std::size_t unpacked = format == ArrowFormat::parquet
                                     ? std::min(2 * file_->part_bytes, columns * page_bytes)
                                     : ipc_bytes();
    layout.working_bytes = unpacked + 3 * static_cast<std::size_t>(batch_rows_) * row_bytes;
  }

  std::optional<Part> part(std::size_t index) override {
    if (index >= file_->parts) return std::nullopt;
    Part part{[this, index](const Emit& emit) {
      read(index, [&](const ArrowBatch& batch) { return batches_.emit_chunks(batch, emit); });
    }};
    if (index == 0 || !first_rows_.empty()) part.first_row = index == 0 ? 0 : first_rows_[index];
    return part;
  }

 private:
  void require_unchanged() const {
    input_->require_unchanged();
    if (reopens_ && stamp_of(path_) != stamp_) throw InvalidArgument{changed_file_complaint};
  }

  /// Until `take` gives false.
  void read(std::size_t part, const std::function<bool(const ArrowBatch&)>& take) const try {
    const ArrowFile::NextBatch next =
        file_->open_part(part, batches_.columns_read(), batch_rows_, uses_threads_);
    while (true) {
      const auto batch = std::make_shared<ArrowOwned<ArrowArray>>();
      const bool has_more = next(batch->held);
      require_unchanged();
      if (!has_more || !take(batch)) return;
    }
  } catch (const InvalidArgument&) {
    require_unchanged();  // that would be the cause
    throw;
  }

  std::unique_ptr<InputFile> input_;
  std::filesystem::path path_;
  std::optional<FileStamp> stamp_;
  bool reopens_;  // by name, so another file may have taken its place
  std::unique_ptr<ArrowFile> file_;
  ArrowBatches batches_;
  std::vector<std::int64_t> first_rows_;
  std::int64_t batch_rows_ = 16;  // few, until it is known how long a row is
  bool uses_threads_ = false;
};

}  // namespace

std::unique_ptr<Reader> open_arrow_file(std::unique_ptr<InputFile> input,
                                        const std::filesystem::path& path, ArrowFormat format,
                                        const ReadRequest& request) {
  return std::make_unique<ArrowFileReader>(std::move(input), path, format, request);
}

}  // namespace qferry::detail

void qferry::set_arrow_opener(ArrowOpener opener) { detail::arrow_opener() = std::move(opener); }
