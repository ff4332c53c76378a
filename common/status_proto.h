#pragma once

#include <algorithm>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "google/rpc/status.pb.h"

namespace tidings {

// A status as Google's clients read it. Payloads of google.rpc's types become its details; others
// are private to this program.
inline google::rpc::Status ToStatusProto(const absl::Status& status) {
  google::rpc::Status proto;
  proto.set_code(static_cast<int>(status.code()));
  proto.set_message(std::string(status.message()));
  status.ForEachPayload([&](absl::string_view type_url, const absl::Cord& payload) {
    if (!absl::StartsWith(type_url, "type.googleapis.com/google.rpc.")) return;
    google::protobuf::Any& detail = *proto.add_details();
    detail.set_type_url(std::string(type_url));
    detail.set_value(std::string(payload));
  });
  // Python's client reads only the first detail.
  std::partition(proto.mutable_details()->pointer_begin(), proto.mutable_details()->pointer_end(),
                 [](const auto* detail) { return detail->type_url().ends_with(".ErrorInfo"); });
  return proto;
}

}  // namespace tidings
