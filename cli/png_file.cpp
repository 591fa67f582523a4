#include "cli/png_file.hpp"

#include <vector>

#include "qferry/error.hpp"
#include "qferry/text.hpp"

#ifdef QFERRY_HAS_PNG
#include <png.h>
#endif

namespace qferry::cli {

#ifdef QFERRY_HAS_PNG

bool can_write_png() { return true; }

void write_png(OutputFile& file, std::span<const Colour> pixels, Shape shape) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(shape.cols);
  image.height = static_cast<png_uint_32>(shape.rows);
  image.format = PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<std::byte> bytes(size);
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) == 0) {
    throw FileError{text::concat("cannot draw the picture: ", image.message)};
  }
  file.write(std::span{bytes}.first(size));
  file.flush();
}

#else

bool can_write_png() { return false; }

void write_png(OutputFile& /*file*/, std::span<const Colour> /*pixels*/, Shape /*shape*/) {
  throw FileError{"cannot draw the picture without libpng"};
}

#endif

}  // namespace qferry::cli
