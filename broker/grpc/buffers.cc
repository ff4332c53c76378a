#include "broker/grpc/buffers.h"

#include <type_traits>
#include <utility>

#include "broker/inflate/inflate.h"
#include "common/grpc_status.h"

namespace tidings {
namespace {

grpc::Slice ToSlice(std::string bytes) {
  auto* owned = new std::string(std::move(bytes));
  return {owned->data(), owned->size(), [](void* text) { delete static_cast<std::string*>(text); },
          owned};
}

// Only the C struct tells. A ByteBuffer is a pointer to it and nothing else, as gRPC itself
// asserts.
grpc_compression_algorithm CompressionOf(const grpc::ByteBuffer& buffer) {
  static_assert(std::is_standard_layout_v<grpc::ByteBuffer> &&
                sizeof(grpc::ByteBuffer) == sizeof(void*));
  return (*reinterpret_cast<grpc_byte_buffer* const*>(&buffer))->data.raw.compression;
}

}  // namespace

grpc::ByteBuffer ToBuffer(std::string bytes) {
  const grpc::Slice slice = ToSlice(std::move(bytes));
  return {&slice, 1};
}

FlatBytes::FlatBytes(const grpc::ByteBuffer& buffer) {
  if (!buffer.TrySingleSlice(&slice_).ok()) status_ = FromGrpc(buffer.DumpToSingleSlice(&slice_));
  if (!status_.ok() || view().empty() || CompressionOf(buffer) == GRPC_COMPRESS_NONE) return;
  const bool gzip = CompressionOf(buffer) == GRPC_COMPRESS_GZIP;
  absl::StatusOr<std::string> plain =
      Inflate(view(), gzip ? Compression::kGzip : Compression::kDeflate, kMaxGrpcRequestBytes);
  status_ = plain.status();
  if (plain.ok()) slice_ = ToSlice(*std::move(plain));
}

}  // namespace tidings
