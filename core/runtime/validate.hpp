#pragma once

#include <string_view>

#include "qferry/stream.hpp"
#include "qferry/view.hpp"

namespace qferry::detail {

/// Throws InvalidArgument for whatever the shape or a driver disproves about a view.
/// `role` is the plural noun by which the message calls it. Pass the `stream` of work that may be
/// captured.
void validate(const ViewState& view, std::string_view role, const Stream* stream = nullptr);

/// Throws InvalidArgument unless the view is of host memory or on `device`.
void require_reachable(const ViewState& view, Device device, std::string_view role);

/// Both, for a kernel on `stream`.
void check_for_kernel(const ViewState& view, const Stream& stream, std::string_view role);

/// Validates one end of a copy on a stream of `device`.
void check_for_copy(const ViewState& view, Device device, std::string_view role);

/// Throws InvalidArgument if two elements may share an address.
void require_distinct(const ViewState& view, std::string_view role);

/// The same, and if `output` overlaps `input`.
void require_apart(const ViewState& output, std::string_view output_role, const ViewState& input,
                   std::string_view input_role);

}  // namespace qferry::detail
