#include "core/base/shared_library.hpp"

#include <dlfcn.h>

#include <mutex>

#include "core/base/renewed_mutex.hpp"
#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

struct PreferredFolders {
  RenewedMutex mutex;
  std::vector<std::string> prefixes;
};

PreferredFolders& preferred_folders() {
  static auto* const folders = new PreferredFolders;
  return *folders;
}

std::vector<std::string> preferred_prefixes() {
  const std::lock_guard lock{preferred_folders().mutex};
  return preferred_folders().prefixes;
}

}  // namespace

void prefer_library_folder(const std::string& folder) {
  const std::lock_guard lock{preferred_folders().mutex};
  preferred_folders().prefixes.push_back(folder + '/');
}

std::filesystem::path beside_qferry(const char* name) {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&preferred_folders), &library);
  return std::filesystem::path{library.dli_fname}.replace_filename(name);
}

SharedLibrary::SharedLibrary(const std::vector<std::string>& names, const std::string& last_folder,
                             const std::string& advice) {
  std::string cause;
  const auto opens = [&](const std::string& name, int flags) {
    name_ = name;
    handle_ = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL | flags);
    return handle_ != nullptr;
  };
  // A second copy of a library that the program has loaded would clash with it.
  if (opens(names.front(), RTLD_NOLOAD)) return;
  const auto opens_in = [&](const std::string& prefix, const std::string& name) {
    return name.find('/') == std::string::npos && opens(prefix + name, 0);
  };
  for (const std::string& prefix : preferred_prefixes()) {
    for (const std::string& name : names) {
      if (opens_in(prefix, name)) return;
    }
  }
  for (const std::string& name : names) {
    if (opens(name, 0)) return;
    if (const char* error = dlerror(); cause.empty() && error != nullptr) cause = error;
    if (!last_folder.empty() && opens_in(last_folder + '/', name)) return;
  }
  throw DeviceError{concat("cannot load ", names.size() > 1 ? "any of " : "",
                           comma_separated(names), " (", cause, "); ", advice)};
}

bool SharedLibrary::has(const std::string& symbol) const {
  return dlsym(handle_, symbol.c_str()) != nullptr;
}

void* SharedLibrary::address_of(const std::string& symbol) const {
  void* address = dlsym(handle_, symbol.c_str());
  if (address == nullptr) throw DeviceError{concat("the library ", name_, " lacks ", symbol)};
  return address;
}

}  // namespace qferry::detail
