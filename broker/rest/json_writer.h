#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "google/protobuf/message.h"

namespace tidings {

enum class EnumStyle { kNames, kNumbers };

// Proto3 JSON, on one line and without defaults.
absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message, EnumStyle enums);

// Google's form of an error: {"error": {"code": 404, "message": ..., "status": "NOT_FOUND"}}.
std::string ErrorJson(const absl::Status& status, int http_status);

}  // namespace tidings
