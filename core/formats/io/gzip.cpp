#include "core/formats/io/gzip.hpp"

#include <zlib.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {

GzipReader::GzipReader(std::string start, ByteSource source)
    : packed_{std::move(start)}, source_{std::move(source)}, stream_{std::make_unique<z_stream>()} {
  constexpr int with_gzip_header = 16;
  if (inflateInit2(stream_.get(), MAX_WBITS + with_gzip_header) != Z_OK) throw std::bad_alloc{};
  stream_->next_in = reinterpret_cast<const Bytef*>(packed_.data());
  stream_->avail_in = static_cast<uInt>(packed_.size());
}

GzipReader::~GzipReader() { inflateEnd(stream_.get()); }

bool GzipReader::refill() {
  if (stream_->avail_in > 0) return true;
  packed_.resize(std::size_t{1} << 16);
  stream_->next_in = reinterpret_cast<const Bytef*>(packed_.data());
  stream_->avail_in = static_cast<uInt>(source_(packed_.data(), packed_.size()));
  return stream_->avail_in > 0;
}

std::size_t GzipReader::read(char* target, std::size_t bytes) {
  std::size_t done = 0;
  while (done < bytes && (refill() || is_in_member_)) {
    if (!is_in_member_ && *stream_->next_in == 0) {  // padding, which gzip itself allows
      ++stream_->next_in;
      --stream_->avail_in;
      continue;
    }
    const auto room = static_cast<uInt>(std::min(bytes - done, std::size_t{1} << 30));
    stream_->next_out = reinterpret_cast<Bytef*>(target + done);
    stream_->avail_out = room;
    const int status = inflate(stream_.get(), Z_NO_FLUSH);
    done += room - stream_->avail_out;
    is_in_member_ = status != Z_STREAM_END;
    if (!is_in_member_) {
      inflateReset(stream_.get());
    } else if (status == Z_BUF_ERROR) {
      throw InvalidArgument{"the gzip data is truncated"};
    } else if (status != Z_OK) {
      throw InvalidArgument{concat("the gzip data is damaged: ",
                                   stream_->msg != nullptr ? stream_->msg : zError(status))};
    }
  }
  return done;
}

}  // namespace qferry::detail
