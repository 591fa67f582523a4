// libarchive is loaded for the first file that needs it, so a build needs no headers, and other
// programs do not pay for its start. gzip goes through zlib, since libarchive ignores its checksum.
#include "core/formats/io/unpack.hpp"

#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <memory>
#include <utility>

#include "core/base/shared_library.hpp"
#include "core/base/text.hpp"
#include "core/formats/io/gzip.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

using namespace std::string_view_literals;

struct Packing {
  std::size_t offset;
  std::string_view magic;
  const char* name;
  /// The end of the name of libarchive's function that enables it.
  const char* support;
};

constexpr std::array packings{Packing{0, "PK\3\4", "zip", "format_zip_streamable"},
                              Packing{257, "ustar\0"sv, "tar", "format_tar"},
                              Packing{257, "ustar  \0"sv, "tar", "format_tar"},
                              Packing{4, "1AY&SY", "bzip2", "filter_bzip2"},
                              Packing{4, "\x17rE8P\x90", "bzip2", "filter_bzip2"},  // of no bytes
                              Packing{0, "P*M\x18", "zstd", "filter_zstd"},  // as pzstd starts
                              Packing{0, "\xFD\x37zXZ\0"sv, "xz", "filter_xz"},
                              Packing{0, "\x28\xB5\x2F\xFD", "zstd", "filter_zstd"}};

constexpr int archive_ok = 0;
constexpr int archive_end = 1;
constexpr int archive_warning = -20;

const SharedLibrary& libarchive() try {
  static const SharedLibrary library{
      {"libarchive.so.13"}, "", "install libarchive (libarchive13), or unpack the file first"};
  return library;
} catch (const DeviceError& error) {
  throw InvalidArgument{error.what()};
}

template <class Result, class... Arguments>
Result call_archive(const std::string& name, Arguments... arguments) {
  return libarchive().find<Result(Arguments...)>("archive_" + name)(arguments...);
}

bool is_hidden(const std::filesystem::path& member) {
  for (const std::filesystem::path& part : member) {
    const std::string& name = part.native();
    if (name == "__MACOSX" || (name.starts_with('.') && name != "." && name != "..")) return true;
  }
  return false;
}

bool is_of_workbook(std::string_view member) {
  return member == "[Content_Types].xml" || member == "mimetype" || member.starts_with("xl/") ||
         member.starts_with("docProps/") || member.starts_with("_rels/");
}

/// The one file in an archive, or the content of a compressed one.
class ArchiveReader {
 public:
  ArchiveReader(const Packing& packing, std::string start, ByteSource source)
      : packing_{packing}, block_{std::move(start)}, source_{std::move(source)} {
    if (!archive_) throw std::bad_alloc{};
    // Anything but success means that it would run another program.
    if (call<int>(concat("read_support_", packing.support)) != archive_ok)
      throw InvalidArgument{concat("this system's libarchive lacks ", packing.name)};
    if (std::string_view{packing.support}.starts_with("filter")) {
      call<int>("read_support_format_raw");
      call<int>("read_support_format_empty");
    }
    if (call<int>("read_open", this, nullptr, &supply, nullptr) != archive_ok) fail();
    member_ = next_member();
    if (member_ && is_of_workbook(*member_))
      throw InvalidArgument{"the file is a workbook, which must be saved as CSV"};
  }

  std::size_t read(char* target, std::size_t bytes) {
    std::size_t done = 0;
    while (done < bytes && member_) {
      const auto count = call<std::ptrdiff_t>("read_data", target + done, bytes - done);
      if (count < 0) fail();
      done += static_cast<std::size_t>(count);
      if (count > 0) continue;
      if (const auto other = next_member()) {
        throw InvalidArgument{concat("the archive holds several files, such as ", *member_, " and ",
                                     *other, "; unpack it, and give one of them or the folder")};
      }
      member_.reset();
      // The library takes a broken start of another bzip2 stream for the end.
      if (packing_.name == "bzip2"sv && call<std::int64_t>("filter_bytes", -1) < supplied_) fail();
      // What it lies in may have a checksum at its own end.
      while (source_(block_.data(), block_.size()) > 0) continue;
    }
    return done;
  }

 private:
  template <class Result, class... Arguments>
  Result call(const std::string& name, Arguments... arguments) const {
    return call_archive<Result>(name, archive_.get(), arguments...);
  }

  /// No exception may pass through the library.
  static std::ptrdiff_t supply(void* /*archive*/, ArchiveReader* self, const void** block) {
    try {
      std::size_t count = self->block_.size();
      if (std::exchange(self->has_started_, true)) {
        self->block_.resize(std::size_t{1} << 16);
        count = self->source_(self->block_.data(), self->block_.size());
      }
      self->supplied_ += static_cast<std::int64_t>(count);
      *block = self->block_.data();
      return static_cast<std::ptrdiff_t>(count);
    } catch (const std::exception&) {
      self->source_error_ = std::current_exception();
      return -1;
    }
  }

  [[noreturn]] void fail() const {
    if (source_error_) std::rethrow_exception(source_error_);
    const char* cause = call<const char*>("error_string");
    throw InvalidArgument{concat("the ", packing_.name, " data is truncated or cannot be read",
                                 cause != nullptr ? concat(": ", cause) : "")};
  }

  /// Its name. Folders, links and what an archiver adds of its own are passed over.
  std::optional<std::string> next_member() {
    while (true) {
      void* entry = nullptr;
      const int status = call<int>("read_next_header", &entry);
      if (status == archive_end) return std::nullopt;
      if (status != archive_ok && status != archive_warning) fail();
      const char* path = call_archive<const char*>("entry_pathname", entry);
      std::string name = path != nullptr ? path : "a file";
      if (S_ISREG(call_archive<mode_t>("entry_filetype", entry)) && !is_hidden(name)) return name;
    }
  }

  const Packing& packing_;
  std::string block_;
  ByteSource source_;
  bool has_started_ = false;
  std::int64_t supplied_ = 0;
  std::exception_ptr source_error_;
  std::optional<std::string> member_;  // unset at the end
  std::unique_ptr<void, int (*)(void*)> archive_{
      call_archive<void*>("read_new"), libarchive().find<int(void*)>("archive_read_free")};
};

template <class Unpacker>
ByteSource source_of(const std::shared_ptr<Unpacker>& reader) {
  return [reader](char* target, std::size_t bytes) { return reader->read(target, bytes); };
}

}  // namespace

ByteSource unpacked(const std::string& start, const ByteSource& rest) {
  if (start.starts_with("\x1F\x8B")) return source_of(std::make_shared<GzipReader>(start, rest));
  for (const Packing& packing : packings) {
    if (start.size() > packing.offset &&
        std::string_view{start}.substr(packing.offset).starts_with(packing.magic))
      return source_of(std::make_shared<ArchiveReader>(packing, start, rest));
  }
  return nullptr;
}

}  // namespace qferry::detail
