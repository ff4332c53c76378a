#pragma once

#include <cstdint>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"

// A command's definition, from which come its parsing, its help and its completion.

namespace tidings::cli {

// What a flag's value or an operand is.
enum class Takes {
  kNothing,
  kText,
  kCount,
  kDuration,
  kChoice,
  kFile,
  kTopic,
  kSubscription,
  kSnapshot,
  kNameOfThatKind,  // Of the kind that the first operand names.
};

struct Flag {
  std::string name;  // Without the dashes.
  char letter = 0;
  Takes takes = Takes::kNothing;
  std::string value_name = {};
  std::string help = {};
  std::string default_value = {};
  std::vector<std::string> choices = {};
  std::vector<std::string> excludes = {};  // Flags that are defined before it.
};

struct Operand {
  std::string name;
  Takes takes = Takes::kText;
  bool optional = false;
  bool repeats = false;
  std::vector<std::string> choices = {};
};

// A command line that has passed its command's checks.
struct Arguments {
  // Whether the user wrote the flag.
  bool Has(const std::string& flag) const { return given.contains(flag); }
  std::vector<std::string> Values(const std::string& flag) const;

  // The last value given, or else the default.
  std::string Text(const std::string& flag) const;
  int64_t Count(const std::string& flag) const;
  absl::Duration Duration(const std::string& flag) const;

  std::vector<std::string> operands;
  std::map<std::string, std::vector<std::string>> given;
  std::map<std::string, std::string> defaults;
};

struct Command {
  std::string name;
  std::string summary;
  std::string details = {};
  std::vector<std::string> examples = {};
  std::vector<Operand> operands = {};
  std::vector<Flag> flags = {};
  bool streams = false;  // It stops when nobody reads its output.

  // Returns CANCELLED if `stop` cut it short.
  absl::Status (*run)(const Arguments& arguments, const std::stop_token& stop) = nullptr;
};

// Those that every command takes.
const std::vector<Flag>& CommonFlags();

// INVALID_ARGUMENT unless `flag` takes `value`.
absl::Status CheckFlagValue(const Flag& flag, const std::string& value);

enum ExitCode : int {
  kExitFailure = 1,
  kExitBadInput = 2,
  kExitUnreachable = 3,
  kExitNotFound = 4,
};

ExitCode ExitCodeOf(const absl::Status& failure);

}  // namespace tidings::cli
