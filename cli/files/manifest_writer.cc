#include "cli/files/manifest_writer.h"

#include <algorithm>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/files/resource_name.h"
#include "cli/files/yaml_writer.h"
#include "common/proto_time.h"
#include "operator/manifest/defaults.h"
#include "operator/manifest/duration.h"
#include "operator/manifest/manifest.h"

namespace tidings::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kMaxKubernetesName = 253;

bool IsLowerAlnum(char c) { return absl::ascii_islower(c) || absl::ascii_isdigit(c); }

bool IsKubernetesName(const std::string& id) {
  for (const absl::string_view part : absl::StrSplit(id, '.')) {
    if (part.empty() || part.front() == '-' || part.back() == '-' ||
        !std::ranges::all_of(part, [](char c) { return IsLowerAlnum(c) || c == '-'; })) {
      return false;
    }
  }
  return id.size() <= kMaxKubernetesName;
}

// A checksum keeps ids apart that differ only in what Kubernetes does not allow.
std::string ManifestName(const std::string& id) {
  if (IsKubernetesName(id)) return id;
  std::string name = absl::AsciiStrToLower(id.substr(0, 200));
  std::ranges::replace_if(name, std::not_fn(IsLowerAlnum), '-');
  uint32_t checksum = 0;
  for (const char c : id) checksum = checksum * 131 + static_cast<unsigned char>(c);
  return absl::StrCat(name, "-", absl::Hex(checksum));
}

Json ReferenceTo(const std::string& full_name, const std::string& from) {
  const ResourceName target = SplitName(full_name);
  if (target.project == SplitName(from).project && IsKubernetesName(target.id)) {
    return {{"name", target.id}};
  }
  return {{"external", full_name}};
}

Json Sorted(const google::protobuf::Map<std::string, std::string>& entries) {
  return std::map<std::string, std::string>(entries.begin(), entries.end());
}

std::string Written(const google::protobuf::Duration& duration) {
  return FormatManifestDuration(FromProto(duration));
}

Json PushConfigOf(pubsub::PushConfig config) {
  Json fields = {{"pushEndpoint", config.push_endpoint()}};
  auto& attributes = *config.mutable_attributes();
  if (attributes.contains(kPushVersionAttribute) &&
      attributes.at(kPushVersionAttribute) == manifest_defaults::kPushVersion) {
    attributes.erase(kPushVersionAttribute);
  }
  if (!attributes.empty()) fields["attributes"] = Sorted(attributes);
  if (config.has_no_wrapper()) {
    fields["noWrapper"]["writeMetadata"] = config.no_wrapper().write_metadata();
  }
  return fields;
}

void AddSpec(const pubsub::Subscription& subscription, Json& spec) {
  spec["topicRef"] = ReferenceTo(subscription.topic(), subscription.name());
  if (subscription.ack_deadline_seconds() !=
      manifest_defaults::AckDeadlineSeconds(subscription.enable_exactly_once_delivery())) {
    spec["ackDeadlineSeconds"] = subscription.ack_deadline_seconds();
  }
  if (FromProto(subscription.message_retention_duration()) != manifest_defaults::kRetention) {
    spec["messageRetentionDuration"] = Written(subscription.message_retention_duration());
  }
  if (subscription.retain_acked_messages()) spec["retainAckedMessages"] = true;
  if (subscription.expiration_policy().has_ttl()) {
    spec["expirationPolicy"]["ttl"] = Written(subscription.expiration_policy().ttl());
  }
  if (!subscription.filter().empty()) spec["filter"] = subscription.filter();
  if (subscription.enable_message_ordering()) spec["enableMessageOrdering"] = true;
  if (subscription.enable_exactly_once_delivery()) spec["enableExactlyOnceDelivery"] = true;
  if (subscription.has_retry_policy()) {
    const pubsub::RetryPolicy& policy = subscription.retry_policy();
    spec["retryPolicy"]["minimumBackoff"] = Written(policy.minimum_backoff());
    spec["retryPolicy"]["maximumBackoff"] = Written(policy.maximum_backoff());
  }
  if (subscription.has_dead_letter_policy()) {
    const pubsub::DeadLetterPolicy& policy = subscription.dead_letter_policy();
    spec["deadLetterPolicy"]["deadLetterTopicRef"] =
        ReferenceTo(policy.dead_letter_topic(), subscription.name());
    spec["deadLetterPolicy"]["maxDeliveryAttempts"] = policy.max_delivery_attempts();
  }
  if (!subscription.push_config().push_endpoint().empty()) {
    spec["pushConfig"] = PushConfigOf(subscription.push_config());
  }
}

}  // namespace

std::string WriteManifest(const Resource& resource, const std::string& subscription) {
  const Kind kind = KindOf(resource);
  const ResourceName name = SplitName(NameOf(resource));
  Json metadata = {{"name", ManifestName(name.id)}, {"namespace", name.project}};
  Json spec;
  if (!IsKubernetesName(name.id)) spec["resourceID"] = name.id;

  if (const auto* topic = std::get_if<pubsub::Topic>(&resource)) {
    if (topic->has_message_retention_duration()) {
      spec["messageRetentionDuration"] = Written(topic->message_retention_duration());
    }
  } else if (kind == Kind::kSubscription) {
    AddSpec(std::get<pubsub::Subscription>(resource), spec);
  } else {
    spec["subscriptionRef"] = ReferenceTo(subscription, NameOf(resource));
  }
  const Json labels = std::visit([](const auto& each) { return Sorted(each.labels()); }, resource);
  if (!labels.empty()) (kind == Kind::kSnapshot ? spec : metadata)["labels"] = labels;

  Json manifest = {
      {"apiVersion", kManifestApiVersion}, {"kind", KindName(kind)}, {"metadata", metadata}};
  if (!spec.is_null()) manifest["spec"] = spec;
  return WriteYaml(manifest);
}

}  // namespace tidings::cli
