#include "cli/command_line/command.h"

#include <algorithm>
#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/quote.h"
#include "operator/manifest/duration.h"
#include "operator/manifest/nearest_name.h"

namespace tidings::cli {
namespace {

std::optional<int64_t> ParseCount(const std::string& text) {
  int64_t count = 0;
  return absl::SimpleAtoi(text, &count) && count > 0 ? std::optional(count) : std::nullopt;
}

// A manifest's durations have days, and Abseil's have milliseconds.
std::optional<absl::Duration> ParseDuration(const std::string& text) {
  absl::Duration duration;
  if (absl::ParseDuration(text, &duration) && duration >= absl::ZeroDuration() &&
      duration < absl::InfiniteDuration()) {
    return duration;
  }
  return ParseManifestDuration(text);
}

}  // namespace

std::vector<std::string> Arguments::Values(const std::string& flag) const {
  return Has(flag) ? given.at(flag) : std::vector<std::string>();
}

std::string Arguments::Text(const std::string& flag) const {
  return Has(flag) ? given.at(flag).back() : defaults.at(flag);
}

int64_t Arguments::Count(const std::string& flag) const { return ParseCount(Text(flag)).value(); }

absl::Duration Arguments::Duration(const std::string& flag) const {
  return ParseDuration(Text(flag)).value();
}

const std::vector<Flag>& CommonFlags() {
  static const std::vector<Flag> kFlags = {
      {.name = "endpoint",
       .takes = Takes::kText,
       .value_name = "HOST:PORT",
       .help = "The broker; else $PUBSUB_EMULATOR_HOST",
       .default_value = "127.0.0.1:8085"},
      {.name = "namespace",
       .letter = 'n',
       .takes = Takes::kText,
       .value_name = "PROJECT",
       .help = "The Pub/Sub project; else $PUBSUB_PROJECT_ID",
       .default_value = "default"},
      {.name = "timeout",
       .takes = Takes::kDuration,
       .value_name = "DURATION",
       .help = "How long one call may take, retries included",
       .default_value = "30s"},
  };
  return kFlags;
}

absl::Status CheckFlagValue(const Flag& flag, const std::string& value) {
  const auto refuse = [&](absl::string_view advice) {
    return absl::InvalidArgumentError(
        absl::StrCat("--", flag.name, " is ", Quote(value), "; ", advice));
  };
  if (flag.takes == Takes::kCount && !ParseCount(value)) {
    return refuse("it must be a whole number, 1 or more");
  }
  if (flag.takes == Takes::kDuration && !ParseDuration(value)) {
    return refuse("it must be a duration such as 500ms, 30s, 1h30m or 7d");
  }
  if (flag.takes == Takes::kChoice && std::ranges::count(flag.choices, value) == 0) {
    return refuse(SuggestName(value, flag.choices));
  }
  return absl::OkStatus();
}

ExitCode ExitCodeOf(const absl::Status& failure) {
  if (absl::IsInvalidArgument(failure)) return kExitBadInput;
  if (absl::IsUnavailable(failure) || absl::IsDeadlineExceeded(failure)) return kExitUnreachable;
  return absl::IsNotFound(failure) ? kExitNotFound : kExitFailure;
}

}  // namespace tidings::cli
