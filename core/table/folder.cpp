#include <algorithm>
#include <cctype>

#include "core/memory/convert.hpp"
#include "core/runtime/text.hpp"
#include "core/table/columns.hpp"
#include "core/table/source.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

namespace fs = std::filesystem;

/// Puts part-2 before part-10.
std::string sort_key(const fs::path& path) {
  constexpr std::size_t number_width = 24;
  std::string key;
  std::string number;
  for (const char c : path.string() + '\0') {
    if (c >= '0' && c <= '9') {
      number += c;
      continue;
    }
    if (!number.empty()) key.append(number_width - std::min(number_width, number.size()), '0');
    key += std::exchange(number, {}) + c;
  }
  return key + path.string();
}

/// Without those that tools leave beside the data, such as _SUCCESS and .crc files.
std::vector<fs::path> list_files(const fs::path& folder) try {
  std::vector<std::pair<std::string, fs::path>> found;
  constexpr auto through_links = fs::directory_options::follow_directory_symlink;
  for (fs::recursive_directory_iterator entry{folder, through_links}, end; entry != end; ++entry) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.') || name.starts_with('_')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory()) {
      found.emplace_back(sort_key(entry->path()), entry->path());
    }
  }
  if (found.empty()) throw InvalidArgument{"the folder holds no files"};
  std::ranges::sort(found);
  std::vector<fs::path> files;
  files.reserve(found.size());
  for (auto& [key, path] : found) files.push_back(std::move(path));
  return files;
} catch (const fs::filesystem_error& error) {
  throw FileError{concat("cannot read ", folder.string(), ": ", error.code().message()),
                  error.code()};
}

/// Keeps one file open at a time, besides those that are being decoded.
class FolderReader final : public Reader {
 public:
  FolderReader(fs::path folder, ReadRequest request)
      : folder_{std::move(folder)}, request_{std::move(request)} {
    bool takes_any_order = true;
    for (fs::path& path : list_files(folder_)) {
      files_.push_back(std::move(path));
      const TableLayout& added = open(files_.size() - 1)->layout;
      if (added.rows == 0) {  // an empty partition, whose types may be unknown
        files_.pop_back();
        current_.reset();
        continue;
      }
      files_.size() == 1 ? void(layout = added) : join(added);
      takes_any_order &= !added.part_rows.empty();
      for (std::size_t part = 0; part < added.part_rows.size(); ++part) {
        parts_.emplace_back(files_.size() - 1, part);
      }
    }
    if (files_.empty()) throw InvalidArgument{"the table has no rows"};
    if (fs::path{name_of_file(0)}.parent_path().string().find('=') != std::string::npos)
      layout.notes.emplace_back("left out the columns that stand only in the names of folders");
    layout.is_vector = false;
    if (!takes_any_order) layout.part_rows.clear();
  }

  std::optional<Part> part(std::size_t index) override {
    if (!layout.part_rows.empty()) {
      if (index >= parts_.size()) return std::nullopt;
      return part_of(parts_[index].first, parts_[index].second);
    }
    for (; next_.first < files_.size(); next_ = {next_.first + 1, 0}) {
      if (auto found = part_of(next_.first, next_.second++)) return found;
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::string name_of_file(std::size_t file) const {
    return files_[file].lexically_relative(folder_).string();
  }

  const std::shared_ptr<Reader>& open(std::size_t file) try {
    if (!current_ || current_file_ != file) {
      if (!fs::is_regular_file(files_[file])) throw InvalidArgument{"it is no plain file"};
      current_ = open_file(files_[file], request_);
    }
    current_file_ = file;
    return current_;
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{named(name_of_file(file), error.what())};
  }

  void join(const TableLayout& added) {
    const auto refuse = [&](const auto&... cause) {
      return InvalidArgument{concat(name_of_file(files_.size() - 1), " differs from ",
                                    name_of_file(0), ": ", cause...)};
    };
    if (added.width != layout.width)
      throw refuse("a row has ", counted(added.width, "value"), ", not ", layout.width);
    if (!std::ranges::equal(added.names, layout.names, is_same_name)) {
      throw refuse("the columns have other names or another order; choose them with ",
                   request_.option("columns", "a,b"));
    }
    const auto dtype = common_type(layout.dtype, added.dtype);
    if (!dtype) throw refuse("it holds ", name_of(added.dtype), ", not ", name_of(layout.dtype));
    layout.dtype = *dtype;
    if (added.has_text_labels != layout.has_text_labels) throw refuse("only one has text labels");
    if (layout.label_dtype)
      layout.label_dtype = common_type(*layout.label_dtype, *added.label_dtype);
    layout.rows =
        layout.rows && added.rows ? std::optional{*layout.rows + *added.rows} : std::nullopt;
    layout.part_rows.insert(layout.part_rows.end(), added.part_rows.begin(), added.part_rows.end());
    for (const std::string& note : added.notes) {
      if (std::ranges::count(layout.notes, note) == 0) layout.notes.push_back(note);
    }
    layout.working_bytes = std::max(layout.working_bytes, added.working_bytes);
  }

  std::optional<Part> part_of(std::size_t file, std::size_t index) {
    // The one left open by the constructor has given no part yet.
    const std::shared_ptr<Reader> reader = open(file);
    std::optional<Part> found;
    try {
      found = reader->part(index);
    } catch (const InvalidArgument& error) {
      throw InvalidArgument{named(name_of_file(file), error.what())};
    }
    if (!found) return found;
    found->decode = [reader, decode = std::move(found->decode)](const Emit& emit) { decode(emit); };
    found->file = files_[file].string();
    found->share =
        (static_cast<double>(file) + found->share.value_or(0)) / static_cast<double>(files_.size());
    return found;
  }

  fs::path folder_;
  ReadRequest request_;
  std::vector<fs::path> files_;
  std::vector<std::pair<std::size_t, std::size_t>> parts_;  // a file, and a part of that
  std::pair<std::size_t, std::size_t> next_{0, 0};
  std::shared_ptr<Reader> current_;
  std::size_t current_file_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_folder(const fs::path& path, const ReadRequest& request) {
  return std::make_unique<FolderReader>(path, request);
}

}  // namespace qferry::detail
