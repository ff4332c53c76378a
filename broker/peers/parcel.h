#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "broker/peers/peers.pb.h"
#include "broker/storage/frame.h"
#include "common/check.h"

namespace tidings {

// The contents of one message between brokers.
struct Parcel {
  std::string body{};
  std::vector<Payload> payloads{};

  static Parcel Of(const google::protobuf::MessageLite& body, std::vector<Payload> payloads = {}) {
    return {body.SerializeAsString(), std::move(payloads)};
  }

  static Parcel OfNumber(uint64_t value) {
    wire::Number number;
    number.set_value(value);
    return Of(number);
  }

  // A broker of this cluster wrote the body, and the network's checksum has vouched for it.
  template <typename Body>
  Body As() const {
    Body parsed;
    CHECK(parsed.ParseFromString(body));
    return parsed;
  }
};

// A refusal which proves that nothing was done, so that even a publish can be tried again. Clients
// never see it.
inline absl::Status Declined(absl::string_view why) { return absl::AbortedError(why); }
inline bool IsDeclined(const absl::Status& status) { return absl::IsAborted(status); }

}  // namespace tidings
