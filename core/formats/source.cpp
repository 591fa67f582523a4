#include "core/formats/source.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/formats/array_source.hpp"
#include "core/formats/arrow/file.hpp"
#include "core/formats/arrow/stream.hpp"
#include "core/formats/csv/reader.hpp"
#include "core/formats/listing.hpp"
#include "core/formats/npy/reader.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

using namespace std::string_view_literals;

constexpr std::array<std::pair<std::string_view, std::string_view>, 3> foreign_formats{{
    {"\x89HDF", "HDF5; save it as .npy or Parquet"},
    {"\xD0\xCF\x11\xE0", "an old Excel workbook; save it as CSV"},
    {"FEA1", "Feather of version 1; save it again with a current Arrow"},
}};

std::optional<ArrowFormat> arrow_format_of(std::string_view start) {
  if (start.starts_with("PAR1") && start.substr(4).starts_with('\x15')) return ArrowFormat::parquet;
  if (start.starts_with("ARROW1\0"sv)) return ArrowFormat::ipc_file;
  if (start.starts_with("\xFF\xFF\xFF\xFF")) return ArrowFormat::ipc_stream;
  return std::nullopt;
}

std::unique_ptr<Reader> open_url(const std::filesystem::path& url, const ReadRequest& request) {
  return stamp_of(url) ? open_file(url, request) : open_folder(url, request);
}

}  // namespace

std::unique_ptr<Reader> open_file(const std::filesystem::path& path, const ReadRequest& request) {
  auto file = std::make_unique<InputFile>(path, request.stopping);
  file->unpack();
  const std::string_view start = file->peek(8);
  if (start.empty()) throw EmptyFile{};
  if (start.starts_with(npy_magic)) return open_npy(std::move(file), request);
  auto format = arrow_format_of(start);
  if (!format && start.starts_with("PAR") && path.extension() == ".parquet")
    format = ArrowFormat::parquet;
  if (format) {
    if (!file->bytes_left()) {
      throw InvalidArgument{
          "Parquet and Arrow are read from plain files, not from a pipe or a packed one"};
    }
    return open_arrow_file(std::move(file), path == "-" ? "/dev/stdin" : path, *format, request);
  }
  for (const auto& [magic, advice] : foreign_formats) {
    if (start.starts_with(magic)) throw InvalidArgument{concat("the file is ", advice)};
  }
  if (path.extension() == ".npy" && npy_magic.starts_with(start)) {
    throw InvalidArgument{"the file is truncated in its header"};
  }
  for (const char* kind : {".npy", ".parquet", ".feather", ".arrow"}) {
    if (path.extension() == kind) {
      throw InvalidArgument{concat("the file does not start as a ", kind, " file does")};
    }
  }
  return open_csv(std::move(file), request);
}

}  // namespace detail

TableSource::TableSource(const std::filesystem::path& path) {
  if (detail::is_remote(path)) detail::refuse_secrets(path.native());
  std::error_code unknown;
  const auto status = std::filesystem::status(path, unknown);
  const bool is_standard = path == "-";
  const auto open = detail::is_remote(path)                ? detail::open_url
                    : is_directory(status) && !is_standard ? detail::open_folder
                                                           : detail::open_file;
  state_ = std::make_shared<detail::Source>(detail::Source{
      is_standard ? "standard input" : path.string(),
      [open, path](const detail::ReadRequest& request) { return open(path, request); },
      !is_standard && !is_other(status)});
}

TableSource::TableSource(ArrowArrayStream* stream, bool is_finite) {
  detail::Source source = detail::source_of_arrow_stream(stream);
  source.is_finite = is_finite;
  state_ = std::make_shared<detail::Source>(std::move(source));
}

TableSource::TableSource(TableArrays arrays)
    : state_{std::make_shared<detail::Source>(detail::source_of_arrays(std::move(arrays)))} {}

const std::string& TableSource::name() const { return state_->name; }
bool TableSource::can_reopen() const { return state_->can_reopen; }

bool would_join_table(const std::filesystem::path& folder, const std::filesystem::path& path) {
  std::error_code unknown;
  const auto is_skipped = [](const std::filesystem::path& name) {
    return detail::is_left_out(name.string());
  };
  const std::filesystem::path inside =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, unknown), unknown)
          .lexically_relative(std::filesystem::canonical(folder, unknown));
  if (!inside.empty() && *inside.begin() != ".." && std::ranges::none_of(inside, is_skipped))
    return true;
  try {
    // Links may lead out of the folder.
    return std::ranges::any_of(
        detail::list_table(folder).files, [&](const std::filesystem::path& file) {
          return std::filesystem::equivalent(file, path, unknown) ||
                 (!is_skipped(path.filename()) &&
                  std::filesystem::equivalent(file.parent_path(), path.parent_path(), unknown));
        });
  } catch (const Error&) {
    return false;  // the job meets it again, before it writes anything
  }
}

}  // namespace qferry
