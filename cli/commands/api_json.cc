#include "cli/commands/api_json.h"

#include <google/protobuf/util/json_util.h>

#include "absl/strings/ascii.h"
#include "common/check.h"

namespace tidings::cli {

std::string ApiJson(const google::protobuf::Message& message, bool with_defaults) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.always_print_primitive_fields = with_defaults;
  std::string json;
  CHECK(google::protobuf::util::MessageToJsonString(message, &json, options).ok());
  absl::StripTrailingAsciiWhitespace(&json);
  return json;
}

}  // namespace tidings::cli
