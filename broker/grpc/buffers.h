#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/slice.h>

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace tidings {

// Hands the string over without copying it.
grpc::ByteBuffer ToBuffer(std::string bytes);

// Above the largest valid request, so that the API refuses a big one with INVALID_ARGUMENT.
// Publishers would retry gRPC's own RESOURCE_EXHAUSTED for minutes.
inline constexpr int kMaxGrpcRequestBytes = 20 << 20;

// A received message in one piece, decompressed. It is copied only if it arrived in several.
class FlatBytes {
 public:
  explicit FlatBytes(const grpc::ByteBuffer& buffer);

  const absl::Status& status() const { return status_; }
  absl::string_view view() const {
    return {reinterpret_cast<const char*>(slice_.begin()), slice_.size()};
  }

 private:
  grpc::Slice slice_;
  absl::Status status_;
};

}  // namespace tidings
