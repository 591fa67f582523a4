#pragma once

#include <exception>

#include "qferry/communicator.hpp"

namespace qferry::detail {

/// A rank's own steps, between the communicator's. After one has failed the rest are left out,
/// while the rank goes on with the communicator's, so that none waits for it in vain.
class OwnSteps {
 public:
  template <class Step>
  void operator()(const Step& step) noexcept {
    try {
      if (!failure_) step();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  /// Throws on every rank what any has met.
  void settle(Communicator& comm) const {
    comm.together([this] {
      if (failure_) std::rethrow_exception(failure_);
    });
  }

 private:
  std::exception_ptr failure_;
};

}  // namespace qferry::detail
