#pragma once

#include <forward_list>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tidings {

// A valid PublishRequest. Its views point into the request's bytes, which must outlive it, or into
// `rewritten`: so move a batch, and never copy it.
struct PublishBatch {
  absl::string_view topic;
  absl::string_view ordering_key;  // Shared by all the messages.

  // Each is an encoded PubsubMessage with no fields but data, attributes and ordering_key.
  std::vector<absl::string_view> messages;

  // Holds the messages that came with other fields, such as the id of a republished one.
  std::forward_list<std::string> rewritten;
};

// Checks a serialized PublishRequest against the limits, without copying it. Protobuf can parse
// every message that passes.
absl::StatusOr<PublishBatch> ReadPublishRequest(absl::string_view wire);

}  // namespace tidings
