#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "broker/rest/url.h"
#include "google/protobuf/descriptor.h"

namespace tidings {

// What a method's google.api.http option makes of a URL.
struct Route {
  const google::protobuf::MethodDescriptor* method;
  bool has_body;
  absl::string_view name_field;  // Such as topic.name.
  std::string name;              // Such as projects/p/topics/t.
};

// Looks through the services of google.pubsub.v1. Fails with UNIMPLEMENTED for the parts of
// Google's REST API that their protos leave out, and otherwise with NOT_FOUND.
absl::StatusOr<Route> FindRoute(absl::string_view http_method, const Url& url);

}  // namespace tidings
