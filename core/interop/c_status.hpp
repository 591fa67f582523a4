#pragma once

#include <new>
#include <string_view>

#include "qferry/error.hpp"
#include "qferry/qferry.h"

namespace qferry::detail::c {

/// Keeps the cause for qferry_last_error(), and gives the status.
int fail(int status, std::string_view cause) noexcept;

template <class Call>
int status_of(const Call& call) noexcept {
  try {
    call();
    return QFERRY_OK;
  } catch (const BadRow& error) {
    return fail(QFERRY_BAD_ROW, error.what());
  } catch (const NotPositiveDefinite& error) {
    return fail(QFERRY_NOT_POSITIVE_DEFINITE, error.what());
  } catch (const InvalidArgument& error) {
    return fail(QFERRY_INVALID_ARGUMENT, error.what());
  } catch (const OutOfMemory& error) {
    return fail(QFERRY_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return fail(QFERRY_OUT_OF_MEMORY, "out of memory on the host");
  } catch (const DeviceError& error) {
    return fail(QFERRY_DEVICE_ERROR, error.what());
  } catch (const std::exception& error) {
    return fail(QFERRY_INTERNAL_ERROR, error.what());
  }
}

}  // namespace qferry::detail::c
