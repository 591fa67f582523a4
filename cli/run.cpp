#include "cli/run.hpp"

#include <csignal>
#include <iomanip>
#include <iostream>

#include "cli/arguments.hpp"
#include "qferry/qferry.hpp"
#include "qferry/text.hpp"

namespace qferry::cli {
namespace {

void list_devices() {
  for (const Device device : Device::all()) {
    std::cout << std::left << std::setw(8) << device.name() << device.description() << ", "
              << text::readable_bytes(device.memory_bytes())
              << (device == Device::best() ? " (default)" : "") << '\n';
  }
  if (Device::best().is_cpu()) std::cout << "No GPU: " << Device::why_no_gpu() << ".\n";
}

int run(int argc, char** argv, std::unique_ptr<Communicator>& ranks) {
  const Job job = parse_arguments(argc, argv, list_devices);
  std::optional<Usage> usage;
  if (const auto* own = std::get_if<Usage>(&job)) usage = *own;
  if (usage ? usage->is_shared : std::holds_alternative<SharedJob>(job))
    ranks = Communicator::launched();
  if (ranks) {
    require_same_command(*ranks, argc, argv);
    // Files and devices may differ between the ranks, and so may the complaints.
    for (std::string& text : ranks->gather(usage ? usage->text : "")) {
      if (!text.empty()) usage = Usage{exit_usage, ranks->rank() == 0 ? std::move(text) : ""};
    }
  }
  if (usage) {
    (usage->status == 0 ? std::cout : std::cerr) << usage->text;
    return usage->status;
  }
  if (const auto* own = std::get_if<OwnJob>(&job)) {
    (*own)();
  } else {
    std::get<SharedJob>(job)(ranks ? *ranks : Communicator::alone());
  }
  if (!std::cout.flush()) throw FileError{"cannot write to standard output"};
  return 0;
}

}  // namespace
}  // namespace qferry::cli

int qferry_run_command(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on file size is an error that we can report
  std::unique_ptr<qferry::Communicator>
      ranks;  // ends last, so that no rank exits before the message
  try {
    return qferry::cli::run(argc, argv, ranks);
  } catch (const std::bad_alloc&) {
    std::cerr << "qferry: out of memory on the host\n";
  } catch (const std::exception& error) {
    if (!ranks || !ranks->has_failed_together() || ranks->rank() == 0)
      std::cerr << "qferry: " + qferry::text::printable(error.what()) + '\n';  // in one piece
  }
  return qferry::cli::exit_failure;
}
