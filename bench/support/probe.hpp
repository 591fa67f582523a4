#pragma once

#include <exception>
#include <string>

namespace qferry::bench {

/// What each function that run.py calls returns: null, or the text of its error.
template <class Work>
const char* error_of(const Work& work) noexcept {
  static std::string message;
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

}  // namespace qferry::bench
