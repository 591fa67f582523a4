#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "core/formats/npy/file.hpp"
#include "core/formats/npy/header.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/communicator.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

class SharedNpy final : public NpyFile {
 public:
  SharedNpy(std::string path, const NpyLayout& layout, Communicator& comm, std::int64_t first_row,
            std::int64_t rows)
      : comm_{comm}, path_{std::move(path)} {
    const Shape shape{layout.rows.value_or(0), layout.cols};
    std::string preamble;
    comm.together([&] {
      if (!layout.rows || first_row < 0 || rows < 0 || rows > shape.rows - first_row)
        throw InvalidArgument{"a rank's rows must lie within those of the layout"};
      preamble = npy_preamble(shape, layout.dtype, layout.as_vector);
      place_ = preamble.size() + dense_bytes({first_row, shape.cols}, layout.dtype);
      end_ = place_ + dense_bytes({rows, shape.cols}, layout.dtype);
    });
    const auto create_once = [&] {
      return comm.rank() == 0 ? create(preamble, dense_bytes(shape, layout.dtype)) : "";
    };
    const std::string draft = comm.agree(create_once).front();
    if (!draft.empty()) comm.remove_when_signalled(draft);
    comm.together([&] {
      descriptor_.number = open((draft.empty() ? path_ : draft).c_str(), O_WRONLY | O_CLOEXEC);
      if (descriptor_.number < 0) fail("; all ranks must see its folder");
    });
  }

  void append(std::span<const std::byte> values) override {
    if (values.size() > end_ - place_) throw InvalidArgument{changed_input};
    while (!values.empty()) {
      const ssize_t written =
          pwrite(descriptor_.number, values.data(), values.size(), static_cast<off_t>(place_));
      if (written < 0 && errno != EINTR) fail();
      if (written <= 0) continue;
      values = values.subspan(static_cast<std::size_t>(written));
      place_ += static_cast<std::size_t>(written);
    }
  }

  void commit() override {
    comm_.together([&] {
      if (place_ != end_) throw InvalidArgument{changed_input};
      if (fsync(descriptor_.number) != 0 && errno != EINVAL)
        fail();  // a device has nothing to flush
    });
    comm_.together([&] {
      if (file_) file_->commit();
    });
  }

 private:
  static constexpr const char* changed_input = "the input changed while it was being read";

  /// Gives the draft's name, which is empty for a device such as /dev/null.
  std::string create(const std::string& preamble, std::size_t bytes) {
    const auto refuse = [&] {
      throw FileError{concat("several ranks cannot write to ", path_, "; name a file")};
    };
    std::error_code unknown;
    if (path_ == "-" || std::filesystem::is_fifo(path_, unknown)) refuse();
    OutputFile& file = file_.emplace(path_, bytes, true);
    if (file.draft().empty() &&
        (!file.can_rewrite() || std::filesystem::is_regular_file(path_, unknown)))
      refuse();
    file.write(std::as_bytes(std::span{preamble}));
    return file.draft();
  }

  [[noreturn]] void fail(const char* advice = "") const {
    const std::error_code cause{errno, std::generic_category()};
    throw FileError{concat("cannot write ", path_, ": ", cause.message(), advice), cause};
  }

  Communicator& comm_;
  std::string path_;
  std::optional<OutputFile> file_;  // the first rank's
  struct Descriptor {
    ~Descriptor() {
      if (number >= 0) close(number);
    }
    int number = -1;
  } descriptor_;
  std::size_t place_ = 0;
  std::size_t end_ = 0;
};

}  // namespace

std::unique_ptr<NpyFile> open_shared_npy(const std::filesystem::path& path, const NpyLayout& layout,
                                         Communicator& comm, std::int64_t first_row,
                                         std::int64_t rows) {
  return std::make_unique<SharedNpy>(path.string(), layout, comm, first_row, rows);
}

}  // namespace qferry::detail
