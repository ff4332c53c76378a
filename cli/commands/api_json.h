#pragma once

#include <google/protobuf/message.h>

#include <string>

namespace tidings::cli {

// `message` as the REST API shows it, indented, with no final newline. `with_defaults` also writes
// the fields that are 0, false or empty.
std::string ApiJson(const google::protobuf::Message& message, bool with_defaults = false);

}  // namespace tidings::cli
