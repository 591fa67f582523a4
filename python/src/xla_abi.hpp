// The part of XLA's foreign function interface that we use, under its names, so that the package
// builds without JAX. Within major version 0 its structs only grow at their ends.
#pragma once

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming)
struct XLA_FFI_Error;
struct XLA_FFI_ExecutionContext;

struct XLA_FFI_Extension_Base {
  std::size_t struct_size;
  std::int32_t type;
  XLA_FFI_Extension_Base* next;
};

/// How most of the structs begin.
struct XlaHeader {
  std::size_t struct_size;
  XLA_FFI_Extension_Base* extension_start = nullptr;
};

struct XLA_FFI_Api_Version {
  XlaHeader header;
  int major_version;
  int minor_version;
};

struct XLA_FFI_Metadata {
  std::size_t struct_size;
  XLA_FFI_Api_Version api_version;
  std::uint32_t traits;
};

inline constexpr std::int32_t XLA_FFI_Extension_Metadata = 1;
struct XLA_FFI_Metadata_Extension {
  XLA_FFI_Extension_Base extension_base;
  XLA_FFI_Metadata* metadata;
};

inline constexpr std::int32_t XLA_FFI_Error_Code_UNKNOWN = 2;
inline constexpr std::int32_t XLA_FFI_Error_Code_RESOURCE_EXHAUSTED = 8;
struct XLA_FFI_Error_Create_Args {
  XlaHeader header;
  const char* message;
  std::int32_t errc;
};

struct XLA_FFI_Stream_Get_Args {
  XlaHeader header;
  XLA_FFI_ExecutionContext* ctx;
  void* stream;
};

struct XLA_FFI_DeviceOrdinal_Get_Args {
  XlaHeader header;
  XLA_FFI_ExecutionContext* ctx;
  std::int32_t device_ordinal;
};

struct XLA_FFI_Api {
  XlaHeader header;
  XLA_FFI_Api_Version api_version;
  const void* internal_api;
  XLA_FFI_Error* (*XLA_FFI_Error_Create)(XLA_FFI_Error_Create_Args*);
  void* before_stream[3];
  XLA_FFI_Error* (*XLA_FFI_Stream_Get)(XLA_FFI_Stream_Get_Args*);
  void* before_ordinal[12];
  XLA_FFI_Error* (*XLA_FFI_DeviceOrdinal_Get)(XLA_FFI_DeviceOrdinal_Get_Args*);
};

struct XLA_FFI_Buffer {
  XlaHeader header;
  std::int32_t dtype;
  void* data;
  std::int64_t rank;
  const std::int64_t* dims;
};

struct XLA_FFI_ByteSpan {
  const char* ptr;
  std::size_t len;
};

/// The arguments, and the results. All of ours are buffers.
struct XLA_FFI_Args {
  XlaHeader header;
  std::int64_t size;
  const std::int32_t* types;
  const XLA_FFI_Buffer* const* buffers;
};

inline constexpr std::int32_t XLA_FFI_AttrType_STRING = 4;
struct XLA_FFI_Attrs {
  XlaHeader header;
  std::int64_t size;
  const std::int32_t* types;
  const XLA_FFI_ByteSpan* const* names;
  const void* const* attrs;
};

struct XLA_FFI_CallFrame {
  XlaHeader header;
  const XLA_FFI_Api* api;
  XLA_FFI_ExecutionContext* ctx;
  std::int32_t stage;
  XLA_FFI_Args args;
  XLA_FFI_Args rets;
  XLA_FFI_Attrs attrs;
};
// NOLINTEND(readability-identifier-naming)
