#include "cli/ranks.hpp"

#include <algorithm>
#include <optional>

#include "qferry/error.hpp"
#include "qferry/text.hpp"

namespace qferry::cli {
void require_same_command(Communicator& comm, int argc, char** argv) {
  std::string words;
  for (int i = 1; i < argc; ++i) words.append(argv[i]).push_back('\0');
  const std::vector<std::string> all = comm.gather(text::concat(std::hash<std::string>{}(words)));
  comm.together([&] {
    if (std::ranges::count(all, all.front()) != comm.size())
      throw InvalidArgument{
          "the ranks were given different arguments; set QFERRY_ALONE=1 if each process has a job "
          "of its own"};
  });
}

Device open_for_rank(Communicator& comm, const std::string& name) {
  std::optional<Device> named;
  comm.together([&] { named = Device::open(name); });
  const bool is_open_choice = name == "auto" || name == "cuda" || name == "hip";
  return is_open_choice ? comm.local_device() : named.value();
}

void on_first_rank(Communicator& comm, const std::function<void()>& work) {
  comm.together([&] {
    if (comm.rank() == 0) work();
  });
}

}  // namespace qferry::cli
