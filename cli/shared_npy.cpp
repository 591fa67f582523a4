#include "cli/shared_npy.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>

#include "core/base/text.hpp"
#include "core/formats/npy/header.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/error.hpp"

namespace qferry::cli {
namespace {

std::array<char, PATH_MAX> doomed_draft{};

extern "C" void remove_draft_and_end(int signal) {
  unlink(doomed_draft.data());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// A launcher ends the ranks with a signal: on Ctrl-C, at a time limit, or when one has crashed.
void remove_at_signal(const std::string& draft) {
  draft.copy(doomed_draft.data(), doomed_draft.size() - 1);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU}) {
    if (std::signal(signal, remove_draft_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

SharedNpy::SharedNpy(Communicator& comm, std::string path, Shape shape, DType dtype,
                     std::int64_t first_row, std::int64_t rows)
    : comm_{comm}, path_{std::move(path)} {
  const std::string preamble = detail::npy_preamble(shape, dtype, false);
  const std::size_t bytes = detail::dense_bytes(shape, dtype);
  place_ = preamble.size() + detail::dense_bytes({first_row, shape.cols}, dtype);
  end_ = place_ + detail::dense_bytes({rows, shape.cols}, dtype);
  const std::string draft =
      detail::agree(comm, [&] { return comm.rank() == 0 ? create(preamble, bytes) : ""; }).front();
  if (!draft.empty()) remove_at_signal(draft);
  detail::together(comm, [&] {
    descriptor_ = open((draft.empty() ? path_ : draft).c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail("; all ranks must see its folder");
  });
}

SharedNpy::~SharedNpy() {
  if (descriptor_ >= 0) close(descriptor_);
}

/// Gives the draft's name, which is empty for a device such as /dev/null.
std::string SharedNpy::create(const std::string& preamble, std::size_t bytes) {
  const auto refuse = [&] {
    throw FileError{detail::concat("several ranks cannot write to ", path_, "; name a file")};
  };
  std::error_code unknown;
  if (path_ == "-" || std::filesystem::is_fifo(path_, unknown)) refuse();
  detail::OutputFile& file = file_.emplace(path_, bytes, true);
  if (file.draft().empty() &&
      (!file.can_rewrite() || std::filesystem::is_regular_file(path_, unknown)))
    refuse();
  file.write(std::as_bytes(std::span{preamble}));
  return file.draft();
}

void SharedNpy::fail(const char* advice) const {
  const std::error_code cause{errno, std::generic_category()};
  throw FileError{detail::concat("cannot write ", path_, ": ", cause.message(), advice), cause};
}

void SharedNpy::append(std::span<const std::byte> values) {
  while (!values.empty()) {
    const ssize_t written =
        pwrite(descriptor_, values.data(), values.size(), static_cast<off_t>(place_));
    if (written < 0 && errno != EINTR) fail();
    if (written <= 0) continue;
    values = values.subspan(static_cast<std::size_t>(written));
    place_ += static_cast<std::size_t>(written);
  }
}

void SharedNpy::commit() {
  detail::together(comm_, [&] {
    if (place_ != end_) throw InvalidArgument{"the input changed while it was being read"};
    if (fsync(descriptor_) != 0 && errno != EINVAL) fail();  // a device has nothing to flush
  });
  on_first_rank(comm_, [&] { file_.value().commit(); });
}

}  // namespace qferry::cli
