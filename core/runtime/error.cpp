#include "qferry/error.hpp"

#include "core/runtime/text.hpp"

namespace qferry {

BadRow::BadRow(std::int64_t row, const std::string& cause)
    : BadRow{row, cause, detail::concat("row ", row)} {}

BadRow::BadRow(std::int64_t row, const std::string& cause, const std::string& place)
    : InvalidArgument{place + ": " + cause}, row_{row}, cause_offset_{place.size() + 2} {}

const char* BadRow::cause() const noexcept { return what() + cause_offset_; }

OutOfMemory::OutOfMemory(const std::string& place, std::size_t requested_bytes,
                         std::size_t free_bytes)
    : Error{detail::concat(
          "out of memory on ", place, ": ", detail::readable_bytes(requested_bytes), " asked, ",
          detail::readable_bytes(free_bytes), " free; use fewer rows or qubits at a time")},
      requested_bytes_{requested_bytes},
      free_bytes_{free_bytes} {}

}  // namespace qferry
