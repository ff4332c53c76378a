#pragma once

#include <string>

#include "cli/command_line/command.h"
#include "operator/manifest/resource.h"

namespace tidings::cli {

enum class MessageFormat {
  kText,  // One line with the time, id, key, attributes and escaped data.
  kData,  // The data and a newline.
  kRaw,   // The data alone.
  kJson,  // One line, as the REST API shows a message.
};

Flag MessageFormatFlag();

// Unless that flag says otherwise, text on a terminal and data elsewhere.
MessageFormat ChooseMessageFormat(const Arguments& arguments);

// A `delivery_attempt` of 0 is not shown.
std::string FormatMessage(MessageFormat format, const pubsub::PubsubMessage& message,
                          int delivery_attempt = 0);

}  // namespace tidings::cli
