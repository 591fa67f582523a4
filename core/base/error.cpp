#include "qferry/error.hpp"

#include "core/base/text.hpp"

namespace qferry {

Error::Error(const std::string& message) : std::runtime_error{detail::printable(message)} {}

BadRow::BadRow(std::int64_t row, const std::string& cause)
    : BadRow{row, cause, detail::concat("row ", row)} {}

BadRow::BadRow(std::int64_t row, const std::string& cause, const std::string& place)
    : InvalidArgument{place + ": " + cause},
      row_{row},
      cause_offset_{detail::printable(place).size() + 2} {}

const char* BadRow::cause() const noexcept { return what() + cause_offset_; }

NotPositiveDefinite::NotPositiveDefinite(std::int64_t matrix)
    : InvalidArgument{detail::concat(
          "matrix ", matrix, " is not positive definite, so it has no Cholesky factor; ",
          "factor it with a ridge on its diagonal, such as 1e-3 of the values there")},
      matrix_{matrix} {}

OutOfMemory::OutOfMemory(const std::string& place, std::size_t requested_bytes,
                         std::size_t free_bytes)
    : OutOfMemory{place, requested_bytes, free_bytes, "work on less at a time"} {}

OutOfMemory::OutOfMemory(const std::string& place, std::size_t requested_bytes,
                         std::size_t free_bytes, const std::string& advice)
    : Error{detail::concat("out of memory on ", place, ": ",
                           detail::readable_bytes(requested_bytes), " asked, ",
                           detail::readable_bytes(free_bytes), " free; ", advice)},
      requested_bytes_{requested_bytes},
      free_bytes_{free_bytes} {}

}  // namespace qferry
