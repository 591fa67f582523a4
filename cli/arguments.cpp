#include "cli/arguments.hpp"

#include <algorithm>

#include "cli/options.hpp"
#include "cli/selftest_command.hpp"

namespace qferry::cli {
namespace {

void add_selftest_command(Command& root, SelftestRequest& request, Job& job) {
  Command& command =
      root.add_command("selftest", "Check every kernel family on a device, and time some");
  command.add(device_option(request.device));
  command.add(flag("--json", request.as_json, "Print the report as one object"));
  command.finish = [&] { job = [request] { run_selftest(request); }; };
}

}  // namespace

Job parse_arguments(int argc, char** argv, const OwnJob& list_devices) {
  Job job;
  Command root{"qferry", "qferry carries data onto any GPU and encodes it as quantum states."};
  bool asks_version = false;
  root.add(flag("--version", asks_version, "Print the version"));
  root.finish = [&] {
    job = asks_version ? Usage{0, "qferry " QFERRY_VERSION "\n"} : Usage{exit_usage, root.help()};
  };
  root.add_command("devices", "List the devices of this machine").finish = [&] {
    job = list_devices;
  };
  add_table_commands(root, job);
  add_grid_commands(root, job);
  SelftestRequest selftest;
  add_selftest_command(root, selftest, job);

  std::span<char*> words{argv + std::min(argc, 1), argv + argc};
  Command& command = root.choose(words);
  try {
    if (!command.read(words)) return Usage{0, command.help()};
    command.finish();
  } catch (const UsageError& error) {
    return Usage{exit_usage,
                 text::printable(error.what()) + "\nRun with --help for more information.\n",
                 command.is_shared};
  }
  return job;
}

}  // namespace qferry::cli
