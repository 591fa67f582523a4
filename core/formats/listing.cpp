#include "core/formats/listing.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <regex>
#include <set>

#include "core/base/text.hpp"
#include "core/formats/io/remote.hpp"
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

/// What tools leave beside the data, such as _SUCCESS and .crc files.
bool is_bookkeeping(const std::string& name) {
  return name.starts_with('.') || name.starts_with('_');
}

/// What editors, office programs and downloads leave.
bool is_backup(const std::string& name) {
  static const std::regex pattern{
      R"(.*~|#.*#|~\$.*|.*\.(bak\d*|backup|bkp|orig|old|save|swp|tmp|temp|partial|crdownload|\w+\.part))",
      std::regex::icase};
  return std::regex_match(name, pattern);
}

/// A name without the marks that people and file managers give a copy.
fs::path original_of(const fs::path& file) {
  static const std::regex marks{
      R"(^(copy of |(backup|bak|old)[-_ ])|)"
      R"(( ?\((\d*|[^)]*copy[^)]*)\)|[-_. ]+(copy|backup|bak|old|orig)[-_ \d]*)(?=\.|$))",
      std::regex::icase};
  // Mark by mark, since a pattern that repeats them would backtrack without end on some names.
  std::string name = file.filename();
  for (std::string before; name != before;) {
    before = name;
    name = std::regex_replace(before, marks, "");
  }
  return file.parent_path() / name;
}

/// For "a.csv.1", "a.csv.2024-01-05" and "a.csv-20240105".
fs::path without_date(fs::path file) {
  const std::string ending = file.extension();
  const std::size_t dash = ending.find_first_of("-_");
  const bool follows_format = dash != std::string::npos && std::isalpha(ending[1] & 0x7F) != 0;
  return file.replace_extension(follows_format ? ending.substr(0, dash) : "");
}

/// "a.csv" for "backup/a.csv".
fs::path above_backups(const fs::path& file) {
  static const std::regex name{R"((backups?|bak|old)[-_ \d]*)", std::regex::icase};
  const fs::path folder = file.parent_path();
  return std::regex_match(folder.filename().string(), name) ? folder.parent_path() / file.filename()
                                                            : file;
}

/// The same name without the endings of formats and packings, as far as it has those.
fs::path without_format(fs::path file) {
  static const std::regex format{
      R"(\.(csv|tsv|txt|npy|parquet|arrow|feather|gz|bz2|xz|zst|zip|tar))", std::regex::icase};
  while (std::regex_match(file.extension().string(), format)) file.replace_extension();
  return file;
}

/// Refuses files whose names say that they may hold the same rows. Each might also be a part.
void refuse_copies(const std::vector<fs::path>& files, const fs::path& folder) {
  const auto refuse = [&](const fs::path& first, const fs::path& second) {
    throw InvalidArgument{concat(first.lexically_relative(folder).string(), " and ",
                                 second.lexically_relative(folder).string(),
                                 " may be copies of one table; move one away, or rename it")};
  };
  std::map<fs::path, const fs::path*> tables;
  for (const fs::path& file : files) {
    const auto [twin, is_new] = tables.emplace(without_format(file), &file);
    if (!is_new) refuse(*twin->second, file);
  }
  for (const fs::path& file : files) {
    for (const fs::path& original : {original_of(file), without_date(file), above_backups(file)}) {
      const fs::path table = without_format(original);
      const auto twin = tables.find(table);
      if (table != original && twin != tables.end() && twin->second != &file)
        refuse(*twin->second, file);
    }
  }
}

/// None if it is no folder, or may not be read.
std::vector<std::string> names_in(const fs::path& folder) try {
  if (is_remote(folder)) return remote_store().list(folder);
  std::error_code unknown;
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator{folder, unknown})
    names.push_back(entry.path().filename());
  return names;
} catch (const FileError&) {
  return {};
}

/// The kind of table that keeps its log in this folder, or null.
const char* lakehouse_at(const fs::path& folder) {
  const auto has_folder = [&](const char* name) {
    std::error_code unknown;
    return is_remote(folder) ? !names_in(folder / name).empty()
                             : is_directory(folder / name, unknown);
  };
  if (has_folder("_delta_log")) return "Delta";
  if (has_folder(".hoodie")) return "Hudi";
  for (const std::string& name : names_in(folder / "metadata")) {
    if (name.find(".metadata.json") != std::string::npos) return "Iceberg";
  }
  return nullptr;
}

void refuse_lakehouse(const fs::path& folder) {
  const char* kind = lakehouse_at(folder);
  if (kind == nullptr) return;
  throw InvalidArgument{concat("the files belong to the ", kind, " table in ", folder.string(),
                               ", and hold its deleted rows too; read it with a library for ", kind,
                               ", and pass that library's Arrow stream or export the table")};
}

void refuse_part_of_lakehouse(const fs::path& real) {
  const bool is_url = is_remote(real);
  for (fs::path above = real; is_url ? is_remote(above) : above.has_relative_path();
       above = above.parent_path())
    refuse_lakehouse(above);
}

std::vector<fs::path> find_files(const fs::path& folder, std::vector<fs::path>& left_out) {
  std::vector<fs::path> files;
  std::set<fs::path> folders{fs::canonical(folder)};
  constexpr auto through_links = fs::directory_options::follow_directory_symlink;
  for (fs::recursive_directory_iterator entry{folder, through_links}, end; entry != end; ++entry) {
    const std::string name = entry->path().filename().string();
    if (is_left_out(name)) {
      entry.disable_recursion_pending();
      if (!is_bookkeeping(name)) left_out.push_back(entry->path());
    } else if (!entry->is_directory()) {
      files.push_back(entry->path());
    } else if (const fs::path real = fs::canonical(entry->path());
               entry->is_symlink() && folders.contains(real)) {
      entry.disable_recursion_pending();  // it may lead in a circle
    } else {
      folders.insert(real);
      refuse_lakehouse(entry->path());
    }
  }
  return files;
}

/// By their sort keys.
using SortedFiles = std::map<std::string, fs::path>;

SortedFiles remote_files(const fs::path& folder, std::vector<fs::path>& left_out) {
  const std::vector<std::string> names = remote_store().list(folder);
  if (names.empty()) throw_absent(folder);
  refuse_part_of_lakehouse(folder);
  SortedFiles kept;
  std::set<fs::path> asked;
  for (const fs::path name : names) {
    fs::path file = folder;
    const auto is_kept = [&](const fs::path& part) {
      const bool may_be_log = part == "_delta_log" || part == ".hoodie" || part == "metadata";
      if (may_be_log && asked.insert(file).second) refuse_lakehouse(file);
      file /= part;
      if (is_backup(part) && !is_bookkeeping(part)) left_out.push_back(file);
      return !is_left_out(part);
    };
    if (std::all_of(name.begin(), name.end(), is_kept)) kept.emplace(sort_key(file), file);
  }
  return kept;
}

SortedFiles local_files(const fs::path& folder, std::vector<fs::path>& left_out) {
  const fs::path real_folder = fs::canonical(folder);
  refuse_part_of_lakehouse(real_folder);
  std::set<fs::path> passed;
  // By whether it is reached through a link, so that a file's own name wins.
  std::map<std::pair<bool, std::string>, fs::path> found;
  for (const fs::path& file : find_files(folder, left_out)) {
    const fs::path real = fs::weakly_canonical(file);
    const bool is_link = real != real_folder / file.lexically_relative(folder);
    if (is_link && passed.insert(real.parent_path()).second)
      refuse_part_of_lakehouse(real.parent_path());
    found.emplace(std::pair{is_link, sort_key(file)}, file);
  }
  SortedFiles kept;
  std::set<decltype(FileStamp::identity)> identities;
  for (const auto& [key, file] : found) {
    const auto stamp = FileStamp::of(file);
    if (stamp && !identities.insert(stamp->identity).second) {
      left_out.push_back(file);
    } else {
      kept.emplace(key.second, file);
    }
  }
  return kept;
}

}  // namespace

bool is_left_out(const std::string& name) { return is_bookkeeping(name) || is_backup(name); }

Listing list_table(const fs::path& folder) try {
  std::vector<fs::path> left_out;
  SortedFiles kept = (is_remote(folder) ? remote_files : local_files)(folder, left_out);
  if (kept.empty()) throw InvalidArgument{"the folder holds no files"};

  Listing listing;
  for (auto& [key, file] : kept) listing.files.push_back(std::move(file));
  refuse_copies(listing.files, folder);
  if (!left_out.empty()) {
    listing.notes.push_back(
        concat("left out ", std::ranges::min(left_out).lexically_relative(folder).string(),
               left_out.size() > 1 ? concat(" and ", left_out.size() - 1, " more") : "",
               ", as backups or second names of a file"));
  }
  return listing;
} catch (const fs::filesystem_error& error) {
  throw FileError{concat("cannot read ", folder.string(), ": ", error.code().message()),
                  error.code()};
}

}  // namespace qferry::detail
