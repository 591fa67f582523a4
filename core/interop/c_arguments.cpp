#include "core/interop/c_arguments.hpp"

#include <sstream>

#include "core/base/text.hpp"
#include "core/linalg/matrices.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/validate.hpp"
#include "qferry/error.hpp"
#include "qferry/pointer_query.hpp"
#include "qferry/qferry.h"

namespace qferry::detail::c {
namespace {

std::string text_of(Size size) { return concat(size.name, " = ", size.value); }

std::string text_of(char letter) {
  return letter > ' ' && letter <= '~' ? concat('\'', letter, '\'') : concat("the byte ", +letter);
}

std::string sizes_of(const Block& block) {
  std::string text = text_of(block.length);
  if (std::string_view{block.lines.name} != block.length.name) text += ", " + text_of(block.lines);
  text += ", " + text_of(block.lead);
  if (block.count.value > 1)
    text += concat(", ", text_of(block.stride), ", ", text_of(block.count));
  return text;
}

/// The library's own checks would speak of views.
void check_place(const Block& block, Device device, Footprint range) {
  if (block.data == nullptr) throw InvalidArgument{concat(block.name, " is a null pointer")};
  const auto refuse = [&](const auto&... cause) {
    throw InvalidArgument{concat(block.name, " (", block.data, ") ", cause...)};
  };
  const PointerQuery query{device};
  const PointerInfo start = query.classify(block.data, 1);
  if (!device.is_cpu() && start.kind == MemoryKind::pageable) {
    refuse("is not memory of ", device.name(), ": it is a host pointer, freed memory, or the ",
           "address of a device pointer instead of its value");
  }
  if (!device.is_cpu() && start.kind == MemoryKind::pinned)
    refuse("is a host pointer, to pinned memory, and not memory of ", device.name());
  if (start.extent != Extent::outside &&
      query.classify(range.begin, range.bytes).extent == Extent::outside) {
    refuse("runs past its allocation: with ", sizes_of(block), " it spans ", range.bytes,
           " bytes of ", name_of(block.dtype), ", so one of those is too large");
  }
}

}  // namespace

Stream stream_of(const char* device, void* handle) {
  if (device == nullptr)
    throw InvalidArgument{R"(device is a null pointer; give a name such as "cpu")"};
  const Device opened = Device::open(device);
  if (handle != nullptr) return Stream::borrow(opened, handle);
  // A thread's own stream on the CPU, so that no thread waits for another.
  return opened.is_cpu() ? Stream::per_thread_default(opened) : Stream::legacy_default(opened);
}

Encoding encoding_of(const char* text) {
  if (text == nullptr) throw InvalidArgument{"encoding is a null pointer"};
  std::istringstream words{text};
  std::string name;
  words >> name;
  std::map<std::string, std::string> options;
  for (std::string word; words >> word;) {
    const std::size_t sign = word.find('=');
    if (sign == std::string::npos)
      throw InvalidArgument{concat("the encoding's option '", word, "' is not NAME=VALUE")};
    if (!options.emplace(word.substr(0, sign), word.substr(sign + 1)).second)
      throw InvalidArgument{
          concat("the encoding's option ", word.substr(0, sign), " is set twice")};
  }
  return Encoding::named(name, options);
}

DType dtype_of(int type, const char* name) {
  switch (type) {
    case QFERRY_FLOAT32: return DType::float32;
    case QFERRY_FLOAT64: return DType::float64;
    case QFERRY_COMPLEX64: return DType::complex64;
    case QFERRY_COMPLEX128: return DType::complex128;
    case QFERRY_UINT8: return DType::uint8;
    case QFERRY_INT32: return DType::int32;
    case QFERRY_INT64: return DType::int64;
    default:
      throw InvalidArgument{concat(
          name, " = ", type, " is none of the types in qferry.h, such as QFERRY_FLOAT64 (2)")};
  }
}

Triangle triangle_of(char uplo) {
  if (uplo == 'L' || uplo == 'l') return Triangle::lower;
  if (uplo == 'U' || uplo == 'u') return Triangle::upper;
  throw InvalidArgument{concat("uplo is the letter 'L' or 'U', by value, not ", text_of(uplo))};
}

bool is_fortran(char order) {
  if (order == 'F' || order == 'f') return true;
  if (order == 'C' || order == 'c') return false;
  throw InvalidArgument{concat("order is the letter 'C' or 'F', by value, not ", text_of(order))};
}

MatricesState matrices_of(const Stream& stream, const Block& block) {
  for (const Size size : {block.length, block.lines, block.count, block.stride}) {
    if (size.value < 0) throw InvalidArgument{concat(text_of(size), " is negative")};
  }
  if (block.lead.value < block.length.value)
    throw InvalidArgument{concat(text_of(block.lead), " is less than ", text_of(block.length))};

  MatricesState matrices{row_major_view(const_cast<void*>(block.data), block.dtype,
                                        {block.length.value, block.lines.value}),
                         block.count.value, block.stride.value};
  matrices.first.strides = {1, block.lead.value};
  if (!stream.device().is_cpu()) matrices.first.device = stream.device();
  if (is_empty(matrices)) return matrices;
  Footprint range;
  try {
    range = footprint(envelope(matrices));
  } catch (const InvalidArgument&) {
    throw InvalidArgument{concat("with ", sizes_of(block), ", the size of ", block.name,
                                 " overflows; sizes are int64_t, by value")};
  }
  check_place(block, stream.device(), range);
  return matrices;
}

ViewState table_of(const Stream& stream, Block block, bool by_columns) {
  if (by_columns) return matrices_of(stream, block).first;
  std::swap(block.length, block.lines);
  return transposed(matrices_of(stream, block).first);
}

ViewState results_of(const Stream& stream, const char* name, void* data, DType dtype,
                     std::int64_t count) {
  ViewState view = row_major_view(data, dtype, {count, 1});
  if (count == 0) return view;
  if (data == nullptr) throw InvalidArgument{concat(name, " is a null pointer")};
  // Managed memory counts as the host's, which may read it on return.
  view.device = PointerQuery{stream.device()}.classify(data, 1).device;
  check_for_kernel(view, stream, concat("numbers of ", name));
  return view;
}

}  // namespace qferry::detail::c
