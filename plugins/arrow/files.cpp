// Parquet and IPC files through Apache Arrow's C++ library.
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>

#include <cstddef>

#include "qferry/arrow.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace {

using Batch = std::shared_ptr<arrow::RecordBatch>;

void check(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw std::bad_alloc{};
  if (!status.ok()) throw InvalidArgument{"Arrow cannot read it: " + status.message()};
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

/// Parquet's own layer throws, where the rest of Arrow gives a status.
template <class Work>
auto translating(const Work& work) {
  try {
    return work();
  } catch (const parquet::ParquetException& error) {
    throw InvalidArgument{std::string{"Arrow cannot read it: "} + error.what()};
  }
}

bool export_batch(const Batch& batch, ArrowArray& values) {
  if (batch) check(arrow::ExportRecordBatch(*batch, &values));
  return batch != nullptr;
}

class File : public ArrowFile {
 public:
  void export_schema(ArrowSchema& target) final { check(arrow::ExportSchema(*schema, &target)); }

  std::shared_ptr<arrow::Schema> schema;
};

class ParquetFile final : public File {
 public:
  explicit ParquetFile(const char* path) : input_{checked(arrow::io::ReadableFile::Open(path))} {
    const auto reader = open(1, false);
    metadata_ = reader->parquet_reader()->metadata();
    check(reader->GetSchema(&schema));
    parts = static_cast<std::size_t>(metadata_->num_row_groups());
    rows = 0;
    for (int part = 0; part < metadata_->num_row_groups(); ++part) {
      const auto group = metadata_->RowGroup(part);
      *rows += part_rows.emplace_back(group->num_rows());
      part_bytes = std::max(part_bytes, static_cast<std::size_t>(group->total_byte_size()));
    }
  }

  NextBatch open_part(std::size_t part, const std::vector<int>& columns, std::int64_t batch_rows,
                      bool uses_threads) override {
    return translating([&]() -> NextBatch {
      const std::shared_ptr reader = open(batch_rows, uses_threads);
      std::vector<int> leaves;
      for (const int column : columns)
        add_leaves(reader->manifest().schema_fields.at(column), leaves);
      const std::shared_ptr<arrow::RecordBatchReader> batches =
          checked(reader->GetRecordBatchReader({static_cast<int>(part)}, leaves));
      return [reader, batches](ArrowArray& values) {
        return export_batch(translating([&] { return checked(batches->Next()); }), values);
      };
    });
  }

 private:
  static void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
    if (field.is_leaf()) leaves.push_back(field.column_index);
    for (const auto& child : field.children) add_leaves(child, leaves);
  }

  /// Reads pages as they are needed. By default it would hold a whole row group.
  [[nodiscard]] std::unique_ptr<parquet::arrow::FileReader> open(std::int64_t batch_rows,
                                                                 bool uses_threads) const {
    parquet::ReaderProperties reading;
    reading.enable_buffered_stream();
    reading.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties decoding{uses_threads};
    decoding.set_pre_buffer(false);
    decoding.set_batch_size(batch_rows);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(input_, reading, metadata_));
    return checked(builder.properties(decoding)->Build());
  }

  std::shared_ptr<arrow::io::RandomAccessFile> input_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
};

/// An IPC file's offsets reach us as they are stored.
Batch validated(Batch batch) {
  if (batch) check(batch->ValidateFull());
  return batch;
}

arrow::ipc::IpcReadOptions reading_only(const std::vector<int>& columns) {
  arrow::ipc::IpcReadOptions options;
  options.included_fields = columns;
  options.use_threads = false;
  return options;
}

class IpcFile final : public File {
 public:
  explicit IpcFile(const char* path) : input_{checked(arrow::io::ReadableFile::Open(path))} {
    const auto reader = checked(arrow::ipc::RecordBatchFileReader::Open(input_));
    schema = reader->schema();
    parts = static_cast<std::size_t>(reader->num_record_batches());
    rows = checked(reader->CountRows());
  }

  NextBatch open_part(std::size_t part, const std::vector<int>& columns,
                      std::int64_t /*batch_rows*/, bool /*uses_threads*/) override {
    const auto reader =
        checked(arrow::ipc::RecordBatchFileReader::Open(input_, reading_only(columns)));
    return [batch = validated(checked(reader->ReadRecordBatch(static_cast<int>(part))))](
               ArrowArray& values) mutable {
      return export_batch(std::exchange(batch, nullptr), values);
    };
  }

 private:
  std::shared_ptr<arrow::io::RandomAccessFile> input_;
};

class IpcStream final : public File {
 public:
  explicit IpcStream(const char* path) : path_{path} {
    schema = open({})->schema();
    parts = 1;
  }

  NextBatch open_part(std::size_t /*part*/, const std::vector<int>& columns,
                      std::int64_t /*batch_rows*/, bool /*uses_threads*/) override {
    return [reader = open(columns)](ArrowArray& values) {
      return export_batch(validated(checked(reader->Next())), values);
    };
  }

 private:
  [[nodiscard]] std::shared_ptr<arrow::RecordBatchReader> open(
      const std::vector<int>& columns) const {
    return checked(arrow::ipc::RecordBatchStreamReader::Open(
        checked(arrow::io::ReadableFile::Open(path_)), reading_only(columns)));
  }

  std::string path_;
};

}  // namespace
}  // namespace qferry

qferry::ArrowFile* qferry_open_arrow_file(const char* path, qferry::ArrowFormat format) {
  using namespace qferry;
  if (format == ArrowFormat::ipc_file) return new IpcFile{path};
  if (format == ArrowFormat::ipc_stream) return new IpcStream{path};
  return translating([&] { return new ParquetFile{path}; });
}
