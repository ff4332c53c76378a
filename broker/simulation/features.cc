#include "broker/simulation/features.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "common/proto_time.h"

namespace tidings {
namespace {

constexpr std::array kColors{"", "red", "rose", "blue"};

struct KnownFilter {
  const char* text;
  bool (*admits)(const std::string& color);
};

const std::array<KnownFilter, 5> kFilters{{
    {"", [](const std::string&) { return true; }},
    {R"(attributes.color = "red")", [](const std::string& color) { return color == "red"; }},
    {R"(attributes.color != "red")", [](const std::string& color) { return color != "red"; }},
    {R"(hasPrefix(attributes.color, "r"))",
     [](const std::string& color) { return color.starts_with('r'); }},
    {R"(NOT attributes:color OR attributes.color = "blue")",
     [](const std::string& color) { return color.empty() || color == "blue"; }},
}};

std::string Field(const std::string& name, absl::Duration duration) {
  return absl::StrCat(" ", name, " { ", ToProto(duration).ShortDebugString(), " }");
}

}  // namespace

Features Features::Random(std::mt19937_64& random) {
  Features features;
  if (random() % 2 == 0) features.filter = 1 + random() % (kFilters.size() - 1);
  features.ordered = random() % 2 == 0;
  features.exactly_once = random() % 2 == 0;
  if (random() % 2 == 0) features.max_attempts = 5 + static_cast<int>(random() % 2);
  return features;
}

std::string Features::Settings() const {
  std::string text = absl::StrCat("ack_deadline_seconds: ", absl::ToInt64Seconds(lease),
                                  Field("message_retention_duration", retention));
  if (filter != 0) absl::StrAppend(&text, " filter: '", kFilters.at(filter).text, "'");
  if (ordered) text += " enable_message_ordering: true";
  if (exactly_once) text += " enable_exactly_once_delivery: true";
  if (retains_acked) text += " retain_acked_messages: true";
  if (max_attempts != 0) {
    absl::StrAppend(&text, " dead_letter_policy { dead_letter_topic: '",
                    TopicName(kDeadLetterTopic), "' max_delivery_attempts: ", max_attempts, " }");
  }
  if (retry) {
    absl::StrAppend(&text, " retry_policy {", Field("minimum_backoff", retry->minimum),
                    Field("maximum_backoff", retry->maximum), " }");
  }
  if (!push_endpoint.empty()) {
    absl::StrAppend(&text, " push_config { push_endpoint: '", push_endpoint,
                    "' no_wrapper { write_metadata: true } }");
  }
  return text;
}

bool Features::Admits(const pubsub::PubsubMessage& message) const {
  return kFilters.at(filter).admits(AttributeOf(message, "color"));
}

bool Features::Orders(const pubsub::PubsubMessage& one, const pubsub::PubsubMessage& other) const {
  return ordered && !one.ordering_key().empty() && one.ordering_key() == other.ordering_key();
}

absl::Duration Features::BackoffAfter(int failures) const {
  if (!retry) return absl::ZeroDuration();
  absl::Duration backoff = retry->minimum;
  for (int failure = 2; failure <= failures; ++failure) {
    backoff = backoff == absl::ZeroDuration() ? absl::Milliseconds(100) : backoff * 2;
  }
  return std::min(backoff, retry->maximum);
}

FeedLimits RandomMemoryLimits(std::mt19937_64& random) {
  FeedLimits limits;
  if (random() % 4 == 0) return limits;
  limits.open_keys = 1 + random() % 4;
  limits.spans = 1 + random() % 16;
  limits.least_spans_per_key = 1 + random() % 2;
  limits.most_spans_per_key = limits.least_spans_per_key + random() % 4;
  limits.look_ahead = 1 + random() % 8;
  return limits;
}

pubsub::PubsubMessage RandomMessage(std::mt19937_64& random, const std::string& data,
                                    const std::string& ordering_key) {
  pubsub::PubsubMessage message;
  message.set_data(data);
  message.set_ordering_key(ordering_key);
  const std::string color = kColors[random() % kColors.size()];
  if (!color.empty()) (*message.mutable_attributes())["color"] = color;
  return message;
}

std::string RandomKey(std::mt19937_64& random, int count) {
  const uint64_t number = random() % (count + 1);
  return number == 0 ? "" : absl::StrCat("key-", number);
}

pubsub::PubsubMessage AsPublished(pubsub::PubsubMessage message) {
  message.clear_message_id();
  message.clear_publish_time();
  return message;
}

v1::RegionBacklog FiguresOf(const Messages& messages) {
  v1::RegionBacklog figures;
  figures.set_region("local");
  figures.set_messages(std::ssize(messages));
  absl::Time oldest = absl::InfiniteFuture();
  for (const pubsub::PubsubMessage& message : messages) {
    figures.set_bytes(figures.bytes() + static_cast<int64_t>(AsPublished(message).ByteSizeLong()));
    oldest = std::min(oldest, FromProto(message.publish_time()));
  }
  if (!messages.empty()) *figures.mutable_oldest_publish_time() = ToProto(oldest);
  return figures;
}

bool HaveSameBacklog(const v1::RegionBacklog& one, const v1::RegionBacklog& other) {
  return one.region() == other.region() && one.messages() == other.messages() &&
         one.bytes() == other.bytes() &&
         one.has_oldest_publish_time() == other.has_oldest_publish_time() &&
         FromProto(one.oldest_publish_time()) == FromProto(other.oldest_publish_time());
}

std::string AttributeOf(const pubsub::PubsubMessage& message, const std::string& name) {
  const auto found = message.attributes().find(name);
  return found == message.attributes().end() ? "" : found->second;
}

}  // namespace tidings
