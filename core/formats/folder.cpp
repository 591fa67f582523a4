#include <algorithm>

#include "core/base/dtype.hpp"
#include "core/base/text.hpp"
#include "core/formats/io/remote.hpp"
#include "core/formats/keys.hpp"
#include "core/formats/listing.hpp"
#include "core/formats/source.hpp"
#include "core/formats/table/columns.hpp"
#include "core/runtime/convert.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

namespace fs = std::filesystem;

/// Keeps one file open at a time, besides those that are being decoded.
class FolderReader final : public Reader {
 public:
  FolderReader(fs::path folder, ReadRequest request)
      : folder_{std::move(folder)}, request_{std::move(request)} {
    const Listing listing = list_table(folder_);
    const ReadRequest asked = request_;
    const bool has_key_labels = take_keys(listing.files);
    while (!scan(listing.files)) continue;
    if (files_.empty()) throw InvalidArgument{"the table has no rows"};
    layout.notes.insert(layout.notes.end(), listing.notes.begin(), listing.notes.end());
    const std::string folders = fs::path{name_of_file(0)}.parent_path();
    if (std::ranges::count(folders, '=') > std::ssize(request_.keys))
      layout.notes.emplace_back("left out the columns that stand only in the names of folders");
    layout.is_vector = false;
    layout.can_index = false;
    if (has_key_labels)
      key_labels_.emplace(values_of(asked.labels.value()), asked).describe(layout);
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
  struct File {
    fs::path path;
    std::optional<FileStamp> stamp;
  };

  /// Takes the keys in the folders' names out of what is asked of each file. Gives whether one of
  /// them is the labels.
  bool take_keys(const std::vector<fs::path>& paths) {
    const fs::path file = paths.front().lexically_relative(folder_);
    for (const std::string& name : request_.table.exclude) {
      if (value_of_key(file, name)) request_.keys.push_back(name);
    }
    if (!request_.labels || !value_of_key(file, *request_.labels) || hold_labels(paths))
      return false;
    request_.keys.push_back(*request_.labels);
    request_.table.exclude.push_back(std::exchange(request_.labels, std::nullopt).value());
    return true;
  }

  /// A column of the files comes before a key of its name.
  [[nodiscard]] bool hold_labels(const std::vector<fs::path>& paths) const try {
    return std::ranges::any_of(
        paths, [&](const fs::path& path) { return open_unless_empty(path) != nullptr; });
  } catch (const InvalidArgument&) {
    return false;
  }

  [[nodiscard]] std::vector<std::string> values_of(const std::string& key) const {
    std::vector<std::string> values;
    for (std::size_t file = 0; file < files_.size(); ++file) {
      const auto value = value_of_key(name_of_file(file), key);
      if (!value)
        throw InvalidArgument{concat(name_of_file(file), " lies in no folder ", key, "=...")};
      values.push_back(*value);
    }
    return values;
  }

  /// Opens each file. False if one has shown how the others must be read, and it has to start
  /// again.
  bool scan(const std::vector<fs::path>& paths) {
    files_.clear();
    parts_.clear();
    bool takes_any_order = true;
    std::size_t empty_files = 0;
    for (const fs::path& path : paths) {
      files_.push_back({path, stamp_of(path)});
      current_.reset();
      const std::shared_ptr<Reader>& reader = open(files_.size() - 1);
      if (!reader || reader->layout.rows == 0) {  // an empty partition, whose types may be unknown
        empty_files += reader ? 0 : 1;
        files_.pop_back();
        current_.reset();
        continue;
      }
      const TableLayout& added = reader->layout;
      if (files_.size() == 1) layout = added;
      if (learn_dialect(added)) return false;
      if (files_.size() > 1) join(added);
      takes_any_order &= !added.part_rows.empty();
      for (std::size_t part = 0; part < added.part_rows.size(); ++part)
        parts_.emplace_back(files_.size() - 1, part);
    }
    if (!takes_any_order) layout.part_rows.clear();
    if (empty_files > 0) layout.notes.push_back("left out " + counted(empty_files, "empty file"));
    current_.reset();
    return true;
  }

  /// What one text file shows holds for all. Gives whether the earlier ones must be opened again.
  bool learn_dialect(const TableLayout& added) {
    std::optional<char>& mark = request_.folder_decimal;
    if (added.decimal && !mark) {
      mark = added.decimal;
      shows_decimal_ = name_of_file(files_.size() - 1);
    }
    if (added.decimal && added.decimal != mark) {
      throw InvalidArgument{concat(name_of_file(files_.size() - 1), " has the decimal mark '",
                                   *added.decimal, "', but ", shows_decimal_, " has '", *mark,
                                   "'; save a folder's files in one way")};
    }
    const bool has_codes = added.separator && layout.separator && !request_.labels_are_text &&
                           added.has_text_labels != layout.has_text_labels;
    request_.labels_are_text |= has_codes;
    return has_codes;
  }

  [[nodiscard]] std::string name_of_file(std::size_t file) const {
    return files_[file].path.lexically_relative(folder_).string();
  }

  /// Null for a file with nothing in it.
  const std::shared_ptr<Reader>& open(std::size_t file) try {
    if (!current_ || current_file_ != file) {
      const auto& [path, stamp] = files_[file];
      if (!stamp) throw InvalidArgument{"it is no plain file"};
      current_ = open_unless_empty(path);
      if (stamp_of(path) != stamp) throw InvalidArgument{changed_file_complaint};
    }
    current_file_ = file;
    return current_;
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{named(name_of_file(file), error.what())};
  }

  [[nodiscard]] std::unique_ptr<Reader> open_unless_empty(const fs::path& path) const try {
    return open_file(path, request_);
  } catch (const EmptyFile&) {
    return nullptr;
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
                   request_.option("columns", std::vector<std::string>{"a", "b"}));
    }
    if (is_complex(added.dtype) != is_complex(layout.dtype))
      throw refuse("only one holds complex numbers, and may be states; move that one away");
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
    layout.may_lack_values |= added.may_lack_values;
    layout.working_bytes = std::max(layout.working_bytes, added.working_bytes);
  }

  std::optional<Part> part_of(std::size_t file, std::size_t index) {
    const std::shared_ptr<Reader> reader = open(file);
    std::optional<Part> found;
    try {
      found = reader->part(index);
    } catch (const InvalidArgument& error) {
      throw InvalidArgument{named(name_of_file(file), error.what())};
    }
    if (!found) return found;
    found->decode = [this, file, reader, decode = std::move(found->decode)](const Emit& emit) {
      decode([&](Chunk chunk) {
        if (key_labels_) key_labels_->add_to(chunk, file);
        emit(std::move(chunk));
      });
    };
    found->file = files_[file].path.string();
    found->share =
        (static_cast<double>(file) + found->share.value_or(0)) / static_cast<double>(files_.size());
    return found;
  }

  fs::path folder_;
  ReadRequest request_;
  std::vector<File> files_;
  std::optional<KeyLabels> key_labels_;
  std::string shows_decimal_;                               // the first file that does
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
