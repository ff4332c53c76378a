#include "broker/simulation/promises.h"

#include "broker/simulation/features.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

using enum Promises::Truth;

template <typename... Words>
absl::Status Broken(const std::string& holder, const Words&... words) {
  return absl::InternalError(absl::StrCat(holder, " ", words...));
}

absl::Status CheckMessages(const Promises& promises, const std::string& id,
                           const Promises::Holder& holder, const Received& messages) {
  std::set<std::string> seen;
  for (const pubsub::ReceivedMessage& received : messages) {
    const std::string& data = received.message().data();
    if (!seen.insert(data).second) return Broken(id, "delivered twice ", Label(data));
    if (!holder.has.contains(data) || holder.has.at(data) == kNo) {
      return Broken(id, "should not have ", Label(data));
    }
    const auto confirmed = promises.confirmed_ids.find(data);
    if (confirmed != promises.confirmed_ids.end() &&
        confirmed->second != received.message().message_id()) {
      return Broken(id, "changed the id of ", Label(data));
    }
  }
  for (const auto& [data, has] : holder.has) {
    if (has == kYes && promises.confirmed_ids.contains(data) && !seen.contains(data)) {
      return Broken(id, "lost ", Label(data));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckFigures(const std::string& id, const std::optional<v1::RegionBacklog>& reported,
                          const Received& messages) {
  Messages held;
  for (const pubsub::ReceivedMessage& received : messages) held.push_back(received.message());
  const v1::RegionBacklog counted = FiguresOf(held);
  if (reported && HaveSameBacklog(*reported, counted)) return absl::OkStatus();
  return Broken(id, "reports ", reported ? reported->ShortDebugString() : "nothing", " but has ",
                counted.ShortDebugString());
}

absl::Status CheckHolder(const Promises& promises, const std::string& id,
                         const Promises::Holder& holder, Client& client) {
  const bool exists =
      (holder.is_snapshot ? client.GetSnapshot(id) : client.GetSubscription(id)).ok();
  if (holder.exists == (exists ? kNo : kYes)) return Broken(id, exists ? "is back" : "is gone");
  if (!exists) return absl::OkStatus();

  const std::string subscription = holder.is_snapshot ? "reader-of-" + id : id;
  if (holder.is_snapshot) {
    RETURN_IF_ERROR(client.CreateSubscription(subscription, holder.topic));
    RETURN_IF_ERROR(client.Seek(subscription, id, "read").status());
  }
  if (holder.seek) {
    ASSIGN_OR_RETURN(const bool performed, client.Seek(id, holder.seek->target, holder.seek->id));
    if (performed && holder.seek->confirmed) return Broken(id, "repeated ", holder.seek->id);
  }
  const std::optional<v1::RegionBacklog> reported = client.Backlog(subscription);
  ASSIGN_OR_RETURN(const Received messages, client.PullAll(subscription));
  RETURN_IF_ERROR(CheckMessages(promises, id, holder, messages));
  return CheckFigures(id, reported, messages);
}

}  // namespace

absl::Status Promises::Check(Client& client) const {
  // A change that the crash interrupted is finished after the start, and this waits for that.
  client.Backlog("");
  for (const auto& [id, holder] : holders) RETURN_IF_ERROR(CheckHolder(*this, id, holder, client));
  return absl::OkStatus();
}

}  // namespace tidings
