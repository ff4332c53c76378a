#include "broker/inflate/inflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace tidings {

// Protobuf's GzipInputStream would take a body that was cut short for a whole one.
absl::StatusOr<std::string> Inflate(absl::string_view compressed, Compression compression,
                                    size_t max_bytes) {
  constexpr int kGzipOnly = 16;
  const bool gzip = compression == Compression::kGzip;
  z_stream stream{};
  if (inflateInit2(&stream, (gzip ? kGzipOnly : 0) + MAX_WBITS) != Z_OK) {
    return absl::UnavailableError("the broker is out of memory; try again");
  }
  const absl::Cleanup end = [&] { inflateEnd(&stream); };
  stream.next_in = reinterpret_cast<const Bytef*>(compressed.data());
  stream.avail_in = compressed.size();

  std::string plain;
  std::array<char, 64 << 10> piece;
  while (true) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the request's body is not valid ", gzip ? "gzip" : "deflate",
          ", as its headers say: ", stream.msg != nullptr ? stream.msg : "it is cut short"));
    }
    const size_t size = piece.size() - stream.avail_out;
    if (plain.size() + size > max_bytes) {
      return absl::InvalidArgumentError(
          absl::StrCat("the request's body is larger than ", max_bytes,
                       " bytes once decompressed; send fewer or smaller messages"));
    }
    plain.append(piece.data(), size);
    if (result == Z_STREAM_END) {
      if (stream.avail_in == 0) return plain;
      inflateReset(&stream);  // Another member follows.
    }
  }
}

}  // namespace tidings
