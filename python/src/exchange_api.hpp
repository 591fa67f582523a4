// What a Python type offers as `__dlpack_c_exchange_api__`, from DLPack 1.3 on.
#pragma once

#include <cstdint>

struct DLManagedTensorVersioned;

namespace qferry::python {

struct DLPackExchangeAPIHeader {
  std::uint32_t major;
  std::uint32_t minor;
  const DLPackExchangeAPIHeader* prev_api;
};

/// Of major version 1. The functions return 0, or set a Python exception.
struct DLPackExchangeAPI {
  DLPackExchangeAPIHeader header;
  void* managed_tensor_allocator;
  int (*managed_tensor_from_py_object_no_sync)(void* object, DLManagedTensorVersioned** tensor);
  void* managed_tensor_to_py_object_no_sync;
  void* dltensor_from_py_object_no_sync;
  int (*current_work_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

}  // namespace qferry::python
