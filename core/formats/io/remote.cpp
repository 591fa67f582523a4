#include "core/formats/io/remote.hpp"

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

/// Never destroyed, since its owner's runtime may end first.
std::unique_ptr<RemoteStore>& chosen_store() {
  static auto* const store = new std::unique_ptr<RemoteStore>;
  return *store;
}

}  // namespace

bool is_remote(const std::filesystem::path& path) {
  return path.native().starts_with("s3://") || path.native().starts_with("gs://");
}

void refuse_secrets(std::string_view url) {
  const std::string_view rest = url.substr(url.find("//") + 2);
  if (rest.substr(0, rest.find('/')).find(':') != std::string_view::npos ||
      rest.find('?') != std::string_view::npos) {
    throw InvalidArgument{
        "a URL is a plain s3://bucket/key or gs://bucket/key; give credentials and the endpoint "
        "through the environment"};
  }
}

RemoteStore& remote_store() {
  if (!chosen_store())
    throw InvalidArgument{"only qferry's Python package, and its command, read s3:// and gs://"};
  return *chosen_store();
}

std::optional<FileStamp> stamp_of(const std::filesystem::path& path) {
  if (!is_remote(path)) return FileStamp::of(path);
  const auto facts = remote_store().facts_of(path);
  if (!facts) return std::nullopt;
  return FileStamp{{}, facts->size, {facts->version, 0}};
}

void throw_absent(const std::filesystem::path& url) {
  const auto cause = std::make_error_code(std::errc::no_such_file_or_directory);
  throw FileError{concat("cannot read ", url.string(), ": ", cause.message()), cause};
}

}  // namespace detail

void set_remote_store(std::unique_ptr<RemoteStore> store) {
  detail::chosen_store() = std::move(store);
}

}  // namespace qferry
