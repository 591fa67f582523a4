// Libraries that are loaded when first needed, and never unloaded.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace qferry::detail {

/// A front end's own libraries, such as those of Python's packages, come before the system's.
void prefer_library_folder(const std::string& folder);

/// Where one of qferry's optional libraries would be.
[[nodiscard]] std::filesystem::path beside_qferry(const char* name);

class SharedLibrary {
 public:
  /// The first of `names` that is in a preferred folder, on the system's path, or in `last_folder`.
  /// Throws DeviceError, whose message ends with `advice`.
  SharedLibrary(const std::vector<std::string>& names, const std::string& last_folder,
                const std::string& advice);

  [[nodiscard]] bool has(const std::string& symbol) const;
  /// Throws DeviceError if the library lacks it.
  template <class Function>
  [[nodiscard]] Function* find(const std::string& symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol));
  }

 private:
  [[nodiscard]] void* address_of(const std::string& symbol) const;

  std::string name_;
  void* handle_ = nullptr;
};

}  // namespace qferry::detail
