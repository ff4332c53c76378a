#include "cli/commands/resource_tables.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/client/backlog_figures.h"
#include "cli/files/resource_name.h"
#include "cli/terminal/table.h"
#include "common/proto_time.h"
#include "operator/manifest/duration.h"

namespace tidings::cli {
namespace {

std::string Labels(const google::protobuf::Map<std::string, std::string>& labels) {
  return absl::StrJoin(std::map<std::string, std::string>(labels.begin(), labels.end()), ",",
                       absl::PairFormatter("="));
}

std::string Features(const pubsub::Subscription& subscription, const std::string& project) {
  std::vector<std::string> features;
  if (subscription.detached()) features.emplace_back("detached");
  if (!subscription.push_config().push_endpoint().empty()) features.emplace_back("push");
  if (subscription.enable_message_ordering()) features.emplace_back("ordered");
  if (subscription.enable_exactly_once_delivery()) features.emplace_back("exactly-once");
  if (!subscription.filter().empty()) features.emplace_back("filter");
  if (subscription.has_retry_policy()) features.emplace_back("retry");
  if (subscription.retain_acked_messages()) features.emplace_back("retain-acked");
  if (subscription.has_dead_letter_policy()) {
    features.push_back("dead-letter=" +
                       ShortName(subscription.dead_letter_policy().dead_letter_topic(), project));
  }
  return absl::StrJoin(features, ",");
}

std::vector<Row> TopicRows(const std::vector<Resource>& resources, const std::string& project) {
  std::vector<Row> rows = {{"TOPIC", "RETENTION", "LABELS"}};
  for (const Resource& resource : resources) {
    const auto& topic = std::get<pubsub::Topic>(resource);
    rows.push_back(
        {ShortName(topic.name(), project),
         topic.has_message_retention_duration() ? FormatManifestDuration(Retention(resource)) : "",
         Labels(topic.labels())});
  }
  return rows;
}

std::vector<Row> SubscriptionRows(const std::vector<Resource>& resources,
                                  const std::string& project, const v1::BacklogUpdate& backlogs) {
  std::map<std::string, std::optional<v1::RegionBacklog>> by_name;
  for (const auto& backlog : backlogs.changed())
    by_name[backlog.subscription()] = SumRegions(backlog);

  std::vector<Row> rows = {
      {"SUBSCRIPTION", "TOPIC", "BACKLOG", "OLDEST", "DEADLINE", "RETENTION", "FEATURES"}};
  for (const Resource& resource : resources) {
    const auto& subscription = std::get<pubsub::Subscription>(resource);
    const std::optional<v1::RegionBacklog>& backlog = by_name[subscription.name()];
    rows.push_back({ShortName(subscription.name(), project),
                    ShortName(subscription.topic(), project),
                    backlog ? absl::StrCat(backlog->messages()) : "?",
                    backlog ? FormatOldest(*backlog, FromProto(backlogs.time())) : "?",
                    absl::StrCat(subscription.ack_deadline_seconds(), "s"),
                    FormatManifestDuration(Retention(resource)), Features(subscription, project)});
  }
  return rows;
}

std::vector<Row> SnapshotRows(const std::vector<Resource>& resources, const std::string& project) {
  std::vector<Row> rows = {{"SNAPSHOT", "TOPIC", "EXPIRES", "LABELS"}};
  for (const Resource& resource : resources) {
    const auto& snapshot = std::get<pubsub::Snapshot>(resource);
    rows.push_back({ShortName(snapshot.name(), project), ShortName(snapshot.topic(), project),
                    absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", FromProto(snapshot.expire_time()),
                                     absl::UTCTimeZone()),
                    Labels(snapshot.labels())});
  }
  return rows;
}

}  // namespace

std::string FormatResources(const std::vector<Resource>& resources, const std::string& project,
                            const v1::BacklogUpdate& backlogs) {
  const Kind kind = KindOf(resources.front());
  if (kind == Kind::kTopic) return FormatTable(TopicRows(resources, project));
  if (kind == Kind::kSnapshot) return FormatTable(SnapshotRows(resources, project));
  return FormatTable(SubscriptionRows(resources, project, backlogs));
}

}  // namespace tidings::cli
