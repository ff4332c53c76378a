#include "operator/keda/trigger.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

using Metadata = std::map<std::string, std::string>;

constexpr double kLeastTarget = 0.001;  // KEDA keeps three decimals.
constexpr double kLargestNumber = 1e15;

// The first row is KEDA's own. The second says how to ask Google, and has no bearing on a figure
// that is always current and never stands in for an unknown one.
constexpr absl::string_view kKeysWithNoEffect[] = {
    "scalerAddress", "enableTLS",   "unsafeSsl",          "tlsCertFile",  //
    "timeHorizon",   "valueIfNull", "credentialsFromEnv", "credentialsFromEnvFile"};

constexpr std::pair<absl::string_view, Trigger::Metric> kModes[] = {
    {"SubscriptionSize", Trigger::Metric::kMessages},
    {"NumUndeliveredMessages", Trigger::Metric::kMessages},
    {"NumUnackedMessagesByRegion", Trigger::Metric::kMessages},
    {"BacklogBytes", Trigger::Metric::kBytes},
    {"UnackedBytesByRegion", Trigger::Metric::kBytes},
    {"OldestUnackedMessageAge", Trigger::Metric::kAge},
    {"OldestUnackedMessageAgeByRegion", Trigger::Metric::kAge}};

absl::Status Invalid(absl::string_view key, absl::string_view value, absl::string_view advice) {
  return absl::InvalidArgumentError(absl::StrCat(key, " is ", Quote(value), "; ", advice));
}

std::string Take(Metadata& metadata, const std::string& key) {
  const auto entry = metadata.extract(key);
  return entry.empty() ? "" : entry.mapped();
}

absl::StatusOr<std::string> TakeSubscription(Metadata& metadata, const std::string& name_space) {
  const std::string given = Take(metadata, "subscriptionName");
  const std::string from_env = Take(metadata, "subscriptionNameFromEnv");  // KEDA has resolved it.
  if (given.empty() == from_env.empty()) {
    return absl::InvalidArgumentError("set either subscriptionName or subscriptionNameFromEnv");
  }
  const std::string name = given + from_env;
  const std::vector<absl::string_view> parts = absl::StrSplit(name, '/');
  if (parts.size() == 1) return absl::StrCat("projects/", name_space, "/subscriptions/", name);
  if (parts.size() == 4 && parts[0] == "projects" && parts[2] == "subscriptions") return name;
  return Invalid("subscriptionName", name, "it must be an id, or projects/P/subscriptions/ID");
}

absl::StatusOr<Trigger::Metric> TakeMode(Metadata& metadata) {
  const std::string mode = Take(metadata, "mode");
  if (mode.empty()) return Trigger::Metric::kMessages;
  for (const auto& [name, metric] : kModes) {
    if (mode == name) return metric;
  }
  return Invalid("mode", mode,
                 "it must be SubscriptionSize, BacklogBytes or OldestUnackedMessageAge");
}

// Leaves `number` alone if the key is not set.
absl::Status TakeNumber(Metadata& metadata, const std::string& key, double least, double& number) {
  const std::string text = Take(metadata, key);
  if (text.empty()) return absl::OkStatus();
  if (absl::SimpleAtod(text, &number) && number >= least && number <= kLargestNumber) {
    return absl::OkStatus();
  }
  return Invalid(key, text,
                 absl::StrCat("it must be a number from ", least, " to ", kLargestNumber));
}

}  // namespace

absl::StatusOr<Trigger> Trigger::Parse(const std::string& name_space, const Metadata& metadata) {
  Metadata rest = metadata;
  Trigger trigger;
  const absl::StatusOr<std::string> subscription = TakeSubscription(rest, name_space);
  ASSIGN_OR_RETURN(trigger.metric, TakeMode(rest));
  RETURN_IF_ERROR(TakeNumber(rest, "subscriptionSize", kLeastTarget, trigger.target));
  RETURN_IF_ERROR(TakeNumber(rest, "value", kLeastTarget, trigger.target));
  RETURN_IF_ERROR(TakeNumber(rest, "activationValue", 0, trigger.activation));
  for (const absl::string_view key : kKeysWithNoEffect) rest.erase(std::string(key));
  if (!rest.empty()) {
    // Its value may be a secret.
    return absl::InvalidArgumentError(
        absl::StrCat("the trigger's key ", Quote(rest.begin()->first),
                     " is not supported; use subscriptionName, mode, value and activationValue"));
  }
  ASSIGN_OR_RETURN(trigger.subscription, subscription);
  return trigger;
}

std::string Trigger::MetricName() const {
  constexpr const char* kSuffixes[] = {"messages", "bytes", "age"};
  std::string id = absl::AsciiStrToLower(subscription.substr(subscription.rfind('/') + 1));
  std::replace_if(
      id.begin(), id.end(), [](char c) { return !absl::ascii_isalnum(c); }, '-');
  return absl::StrCat("tidings-", id, "-", kSuffixes[static_cast<int>(metric)]);
}

double Trigger::Value(const Backlog& backlog) const {
  if (metric == Metric::kAge) return absl::ToDoubleSeconds(backlog.oldest_age);
  return static_cast<double>(metric == Metric::kBytes ? backlog.bytes : backlog.messages);
}

}  // namespace tidings
