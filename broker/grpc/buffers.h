#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/slice.h>

#include <string>

#include "absl/strings/string_view.h"

namespace tidings {

// Hands the string over without copying it.
inline grpc::ByteBuffer ToBuffer(std::string bytes) {
  auto* owned = new std::string(std::move(bytes));
  const grpc::Slice slice(
      owned->data(), owned->size(), [](void* text) { delete static_cast<std::string*>(text); },
      owned);
  return {&slice, 1};
}

// A received message in one piece. It is copied only if it arrived in several.
class FlatBytes {
 public:
  explicit FlatBytes(const grpc::ByteBuffer& buffer)
      : status_(buffer.TrySingleSlice(&slice_).ok() ? grpc::Status::OK
                                                    : buffer.DumpToSingleSlice(&slice_)) {}

  const grpc::Status& status() const { return status_; }
  absl::string_view view() const {
    return {reinterpret_cast<const char*>(slice_.begin()), slice_.size()};
  }

 private:
  grpc::Slice slice_;
  grpc::Status status_;
};

}  // namespace tidings
