#include "cli/run.hpp"

#include <csignal>
#include <iomanip>
#include <iostream>

#include "cli/arguments.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/text.hpp"
#include "qferry/qferry.hpp"

namespace qferry::cli {
namespace {

void list_devices() {
  for (const Device device : Device::all()) {
    std::cout << std::left << std::setw(8) << device.name() << device.description() << ", "
              << detail::readable_bytes(device.memory_bytes())
              << (device == Device::best() ? " (default)" : "") << '\n';
  }
  if (Device::best().is_cpu()) std::cout << "No GPU: " << detail::why_no_gpu() << ".\n";
}

int run(int argc, char** argv, std::unique_ptr<Team>& ranks) {
  const Job job = parse_arguments(argc, argv, list_devices);
  if (const int* status = std::get_if<int>(&job)) return *status;
  if (const auto* own = std::get_if<OwnJob>(&job)) {
    (*own)();
  } else {
    ranks = join_ranks();
    if (ranks) require_same_command(*ranks, argc, argv);
    std::get<SharedJob>(job)(ranks ? *ranks : detail::alone());
  }
  if (!std::cout.flush()) throw FileError{"cannot write to standard output"};
  return 0;
}

}  // namespace
}  // namespace qferry::cli

int qferry_run_command(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on file size is an error that we can report
  std::unique_ptr<qferry::cli::Team> ranks;  // ends last, so that every rank prints its message
  try {
    return qferry::cli::run(argc, argv, ranks);
  } catch (const std::bad_alloc&) {
    std::cerr << "qferry: out of memory on the host\n";
  } catch (const std::exception& error) {
    std::cerr << qferry::detail::concat("qferry: ", error.what(), '\n');  // in one piece
  }
  return qferry::cli::exit_failure;
}
