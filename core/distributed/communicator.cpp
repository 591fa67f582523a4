#include "qferry/communicator.hpp"

#include <algorithm>
#include <cstring>
#include <sstream>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace {

using detail::concat;

class Alone final : public Communicator {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  int rank_on_node() override { return 0; }
  [[nodiscard]] bool reaches(Device /*gpu*/) const override { return false; }
  std::vector<std::string> gather(const std::string& own) override { return {own}; }
  void sum(std::span<double> /*values*/) override {}
  void exchange(const void* from, void* to, std::size_t block_bytes) override {
    std::memcpy(to, from, block_bytes);
  }
};

/// An answer is a letter for its kind, and for an error two numbers and then its message.
enum class Answer : char {
  done = '.',
  row = 'r',
  argument = 'a',
  memory = 'm',
  device = 'd',
  file = 'f',
  other = 'o'
};

std::string answer_to(const std::function<std::string()>& work) {
  const auto failure = [](Answer kind, const char* message, auto first, auto second) {
    return concat(static_cast<char>(kind), first, ' ', second, ' ', message);
  };
  try {
    return static_cast<char>(Answer::done) + work();
  } catch (const BadRow& error) {
    return failure(Answer::row, error.what(), error.row(), error.cause() - error.what());
  } catch (const InvalidArgument& error) {
    return failure(Answer::argument, error.what(), 0, 0);
  } catch (const OutOfMemory& error) {
    return failure(Answer::memory, error.what(), error.requested_bytes(), error.free_bytes());
  } catch (const DeviceError& error) {
    return failure(Answer::device, error.what(), 0, 0);
  } catch (const FileError& error) {
    return failure(Answer::file, error.what(), error.code().value(), 0);
  } catch (const std::bad_alloc&) {
    return failure(Answer::other, "out of memory on the host", 0, 0);
  } catch (const std::exception& error) {
    return failure(Answer::other, error.what(), 0, 0);
  }
}

[[noreturn]] void throw_answer(const std::string& answer, const std::string& where) {
  std::istringstream fields{answer.substr(1)};
  std::size_t first = 0;
  std::size_t second = 0;
  fields >> first >> second;
  const std::string message = answer.substr(static_cast<std::size_t>(fields.tellg()) + 2);
  constexpr std::size_t place = std::string_view{"out of memory on "}.size();
  switch (static_cast<Answer>(answer.front())) {
    case Answer::row:
      throw BadRow{static_cast<std::int64_t>(first), message.substr(second),
                   message.substr(0, second - 2)};
    case Answer::argument: throw InvalidArgument{message + where};
    case Answer::memory:
      throw OutOfMemory{message.substr(place, message.find(": ") - place) + where, first, second};
    case Answer::device: throw DeviceError{message + where};
    case Answer::file:
      throw FileError{message + where, {static_cast<int>(first), std::generic_category()}};
    default: throw Error{message + where};
  }
}

}  // namespace

Communicator& Communicator::alone() {
  static auto* const comm = new Alone;
  return *comm;
}

std::vector<std::string> Communicator::agree(const std::function<std::string()>& work) {
  if (size() == 1) return {work()};
  std::vector<std::string> answers = gather(answer_to(work));
  for (std::size_t rank = 0; rank < answers.size(); ++rank) {
    const std::string& answer = answers[rank];
    if (static_cast<Answer>(answer.front()) == Answer::done) continue;
    const bool is_of_all = std::ranges::count(answers, answer) == size();
    has_failed_together_ = true;
    throw_answer(answer, is_of_all ? "" : concat(" (rank ", rank, ')'));
  }
  for (std::string& answer : answers) answer.erase(0, 1);
  return answers;
}

void Communicator::together(const std::function<void()>& work) {
  agree([&] {
    work();
    return std::string{};
  });
}

Device Communicator::local_device() {
  const auto turn = static_cast<std::size_t>(rank_on_node());
  std::vector<Device> devices;
  together([&] { devices = Device::all(); });
  return devices.size() == 1 ? devices.front() : devices[turn % (devices.size() - 1)];
}

}  // namespace qferry
