#include "operator/manifest/manifest.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/proto_time.h"
#include "operator/manifest/defaults.h"
#include "operator/manifest/manifest_fields.h"

namespace tidings {
namespace {

constexpr int kMaxLabelLength = 63;

// The broker judges the letters beyond ASCII, which only a manifest from a file can have.
bool IsLabelLetter(char c) { return absl::ascii_islower(c) || !absl::ascii_isascii(c); }

bool IsLabelText(const std::string& text) {
  const auto starts_character = [](char c) { return (c & 0xC0) != 0x80; };
  return std::ranges::count_if(text, starts_character) <= kMaxLabelLength &&
         std::ranges::all_of(text, [](char c) {
           return IsLabelLetter(c) || absl::ascii_isdigit(c) || c == '_' || c == '-';
         });
}

// Tools add labels such as app.kubernetes.io/name, which Pub/Sub would refuse.
void CopyValidLabels(ManifestFields& metadata,
                     google::protobuf::Map<std::string, std::string>& to) {
  for (const auto& [key, value] : metadata.StringMap("labels")) {
    if (IsLabelLetter(key[0]) && IsLabelText(key) && IsLabelText(value)) to[key] = value;
  }
}

// A policy that is not understood keeps the resource, since that can be undone.
bool ReadAbandon(ManifestFields& annotations) {
  bool abandon = false;
  for (const char* key :
       {"pubsub.tidings.dev/deletion-policy", "cnrm.cloud.google.com/deletion-policy"}) {
    const std::string policy = annotations.String(key).value_or("delete");
    if (policy == "delete") continue;
    if (policy != "abandon") annotations.Refuse(key, "it must be delete or abandon");
    abandon = true;
  }
  return abandon;
}

void RefuseOtherProject(ManifestFields& annotations, const std::string& name_space) {
  const std::string key = "cnrm.cloud.google.com/project-id";
  if (annotations.String(key).value_or(name_space) != name_space) {
    annotations.Refuse(key, "the project is always the namespace, so remove the annotation");
  }
}

// `owner` is the manifest being read, and `prefix` the way from its spec to `parent`.
Reference ReadReference(ManifestFields& parent, absl::string_view prefix, const std::string& field,
                        Kind kind, const ManifestId& owner) {
  ManifestFields ref = parent.Object(field);
  Reference reference{.field = absl::StrCat(prefix, field),
                      .manifest = {kind, ref.String("namespace").value_or(owner.name_space),
                                   ref.String("name").value_or("")},
                      .external = ref.String("external").value_or("")};
  if (reference.manifest.name.empty() == reference.external.empty() ||
      (ref.Has("namespace") && ref.Has("external"))) {
    parent.Refuse(field, "it needs either name, perhaps with namespace, or external");
  }
  ref.RefuseUnread();
  return reference;
}

Seek ReadSeek(ManifestFields& spec, const ManifestId& owner) {
  ManifestFields fields = spec.Object("seek");
  fields.Require("id");
  if (fields.Has("snapshotRef") == fields.Has("time")) {
    spec.Refuse("seek", "it needs either snapshotRef or time");
  }
  Seek seek{.id = fields.String("id").value_or(""),
            .target = fields.Time("time").value_or(absl::Time())};
  if (fields.Has("snapshotRef")) {
    seek.target = ReadReference(fields, "seek.", "snapshotRef", Kind::kSnapshot, owner);
  }
  fields.RefuseUnread();
  return seek;
}

Autoscale ReadAutoscale(ManifestFields fields) {
  Autoscale autoscale;
  ManifestFields target = fields.Object("targetRef");
  target.Require("name");
  autoscale.target_name = target.String("name").value_or("");
  autoscale.target_kind = target.String("kind").value_or(autoscale.target_kind);
  autoscale.target_api_version = target.String("apiVersion").value_or(autoscale.target_api_version);
  target.RefuseUnread();

  fields.Require("maxReplicas");
  autoscale.max_replicas = fields.Int("maxReplicas", 1).value_or(autoscale.max_replicas);
  autoscale.min_replicas =
      fields.Int("minReplicas", 0, autoscale.max_replicas).value_or(autoscale.min_replicas);
  autoscale.backlog_per_replica =
      fields.Int("backlogPerReplica", 1, INT64_MAX).value_or(autoscale.backlog_per_replica);
  autoscale.max_oldest_unacked_age = fields.Duration("maxOldestUnackedAge");
  autoscale.cooldown = fields.Duration("cooldown").value_or(autoscale.cooldown);
  fields.RefuseUnread();
  return autoscale;
}

// A policy with no ttl never expires, while one left out would get the API's 31 days.
pubsub::ExpirationPolicy ReadExpirationPolicy(ManifestFields fields) {
  pubsub::ExpirationPolicy policy;
  if (!fields.String("ttl").value_or("").empty()) {
    if (const auto ttl = fields.Duration("ttl")) *policy.mutable_ttl() = ToProto(*ttl);
  }
  fields.RefuseUnread();
  return policy;
}

pubsub::RetryPolicy ReadRetryPolicy(ManifestFields fields) {
  pubsub::RetryPolicy policy;
  *policy.mutable_minimum_backoff() =
      ToProto(fields.Duration("minimumBackoff").value_or(manifest_defaults::kMinimumBackoff));
  *policy.mutable_maximum_backoff() =
      ToProto(fields.Duration("maximumBackoff").value_or(manifest_defaults::kMaximumBackoff));
  fields.RefuseUnread();
  return policy;
}

void ReadDeadLetterPolicy(ManifestFields fields, const ManifestId& owner, Spec& spec) {
  spec.dead_letter_topic =
      ReadReference(fields, "deadLetterPolicy.", "deadLetterTopicRef", Kind::kTopic, owner);
  const int64_t attempts = fields.Int("maxDeliveryAttempts", 0).value_or(0);
  std::get<pubsub::Subscription>(spec.resource)
      .mutable_dead_letter_policy()
      ->set_max_delivery_attempts(attempts == 0 ? manifest_defaults::kDeliveryAttempts : attempts);
  fields.RefuseUnread();
}

pubsub::PushConfig ReadPushConfig(ManifestFields fields) {
  pubsub::PushConfig config;
  config.set_push_endpoint(fields.String("pushEndpoint").value_or(""));
  if (config.push_endpoint().empty()) {
    fields.Refuse("pushEndpoint", "set it, or remove pushConfig for a pull subscription");
  }
  auto& attributes = *config.mutable_attributes();
  attributes[kPushVersionAttribute] = manifest_defaults::kPushVersion;
  for (const auto& [key, value] : fields.StringMap("attributes")) attributes[key] = value;

  if (fields.Has("noWrapper")) {
    ManifestFields no_wrapper = fields.Object("noWrapper");
    config.mutable_no_wrapper()->set_write_metadata(
        no_wrapper.Bool("writeMetadata").value_or(false));
    no_wrapper.RefuseUnread();
  }
  fields.RefuseUnsupported({"oidcToken"});
  fields.RefuseUnread();
  return config;
}

void ReadDelivery(ManifestFields& fields, const ManifestId& id, Spec& spec) {
  auto& subscription = std::get<pubsub::Subscription>(spec.resource);
  subscription.set_filter(fields.String("filter").value_or(""));
  subscription.set_enable_message_ordering(fields.Bool("enableMessageOrdering").value_or(false));
  subscription.set_enable_exactly_once_delivery(
      fields.Bool("enableExactlyOnceDelivery").value_or(false));
  const int64_t deadline = fields.Int("ackDeadlineSeconds", 0).value_or(0);
  subscription.set_ack_deadline_seconds(
      deadline != 0
          ? deadline
          : manifest_defaults::AckDeadlineSeconds(subscription.enable_exactly_once_delivery()));

  if (fields.Has("retryPolicy")) {
    *subscription.mutable_retry_policy() = ReadRetryPolicy(fields.Object("retryPolicy"));
  }
  if (fields.Has("deadLetterPolicy")) {
    ReadDeadLetterPolicy(fields.Object("deadLetterPolicy"), id, spec);
  }
  // The broker shows an empty one on a pull subscription.
  *subscription.mutable_push_config() =
      fields.Has("pushConfig") ? ReadPushConfig(fields.Object("pushConfig")) : pubsub::PushConfig();
  fields.RefuseUnsupported({"bigqueryConfig", "cloudStorageConfig"});
}

void ReadTopic(ManifestFields& metadata, ManifestFields& fields, Spec& spec) {
  auto& topic = spec.resource.emplace<pubsub::Topic>();
  CopyValidLabels(metadata, *topic.mutable_labels());
  if (const auto retention = fields.Duration("messageRetentionDuration")) {
    *topic.mutable_message_retention_duration() = ToProto(*retention);
  }
  fields.RefuseUnsupported({"kmsKeyRef", "messageStoragePolicy", "schemaSettings"});
}

void ReadSubscription(ManifestFields& metadata, ManifestFields& fields, const ManifestId& id,
                      Spec& spec) {
  auto& subscription = spec.resource.emplace<pubsub::Subscription>();
  CopyValidLabels(metadata, *subscription.mutable_labels());
  *subscription.mutable_message_retention_duration() =
      ToProto(fields.Duration("messageRetentionDuration").value_or(manifest_defaults::kRetention));
  subscription.set_retain_acked_messages(fields.Bool("retainAckedMessages").value_or(false));
  *subscription.mutable_expiration_policy() =
      ReadExpirationPolicy(fields.Object("expirationPolicy"));

  spec.parent = ReadReference(fields, "", "topicRef", Kind::kTopic, id);
  ReadDelivery(fields, id, spec);
  if (fields.Has("seek")) spec.seek = ReadSeek(fields, id);
  if (fields.Has("autoscale")) spec.autoscale = ReadAutoscale(fields.Object("autoscale"));
}

void ReadSnapshot(ManifestFields& fields, const ManifestId& id, Spec& spec) {
  auto& snapshot = spec.resource.emplace<pubsub::Snapshot>();
  for (const auto& [key, value] : fields.StringMap("labels")) {
    (*snapshot.mutable_labels())[key] = value;
  }
  spec.parent = ReadReference(fields, "", "subscriptionRef", Kind::kSubscription, id);
}

}  // namespace

Manifest ParseManifest(Kind kind, const nlohmann::json& object) {
  std::optional<FieldError> error;
  ManifestFields root(object, error);
  ManifestFields metadata = root.Object("metadata");
  ManifestFields annotations = metadata.Object("annotations");
  ManifestFields fields = root.Object("spec");

  Manifest manifest;
  metadata.Require("name");
  metadata.Require("namespace");
  manifest.id = {kind, metadata.String("namespace").value_or(""),
                 metadata.String("name").value_or("")};
  manifest.resource_name = absl::StrCat("projects/", manifest.id.name_space, "/", Plural(kind), "/",
                                        fields.String("resourceID").value_or(manifest.id.name));
  manifest.abandon = ReadAbandon(annotations);
  RefuseOtherProject(annotations, manifest.id.name_space);

  Spec spec;
  if (kind == Kind::kTopic) ReadTopic(metadata, fields, spec);
  if (kind == Kind::kSubscription) ReadSubscription(metadata, fields, manifest.id, spec);
  if (kind == Kind::kSnapshot) ReadSnapshot(fields, manifest.id, spec);
  fields.RefuseUnread();
  std::visit([&](auto& resource) { resource.set_name(manifest.resource_name); }, spec.resource);
  spec.states_retention = fields.Has("messageRetentionDuration");
  spec.states_retain_acked = fields.Has("retainAckedMessages");

  if (error) {
    manifest.spec = absl::InvalidArgumentError(error->message);
    manifest.bad_field = error->path;
  } else {
    manifest.spec = std::move(spec);
  }
  return manifest;
}

}  // namespace tidings
