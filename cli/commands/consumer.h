#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "cli/client/connection.h"
#include "cli/commands/message_format.h"

namespace tidings::cli {

struct Consumption {
  std::string subscription;
  MessageFormat format;
  int64_t limit;
  absl::Duration patience;  // It ends once no message has come for this long.
};

// Prints a subscription's messages, acks those that were written whole, and returns their number.
absl::StatusOr<int64_t> Consume(Connection& connection, const Consumption& consumption);

}  // namespace tidings::cli
