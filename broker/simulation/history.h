#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "broker/simulation/client.h"

namespace tidings {

// What clients have done to one topic of a cluster and been told, and whether that can be right.
// It has none of the broker's own logic. A message is known by its data, which is unique, and times
// are the simulation's uptime.
class History {
 public:
  // A subscription or snapshot, which has to get all that is published from now on.
  void OnCreated(const std::string& holder, absl::Duration now) { holders_[holder].since = now; }
  void OnPublishing(const Messages& request, absl::Duration now);
  void OnConfirmed(const std::string& data, const std::string& id, absl::Duration now);
  void OnDelivered(const std::string& subscription, const Received& messages,
                   absl::Duration asked_at);
  void OnAcking(const std::string& subscription, const Received& messages);
  void OnAcked(const std::string& subscription, const Received& messages, absl::Duration now);
  // A call on something that exists may succeed or be UNAVAILABLE.
  void OnOutcome(const std::string& call, const absl::Status& status);

  // `rest` is all that the holder still has.
  void CheckRest(const std::string& holder, const Received& rest);
  void Fail(const std::string& what);

  // The first fault.
  const absl::Status& verdict() const { return verdict_; }
  absl::Duration SentAt(const std::string& data) const { return messages_.at(data).sent_at; }
  const std::vector<std::string>& confirmed() const { return confirmed_; }
  bool Knows(const std::string& data) const { return messages_.contains(data); }
  const pubsub::PubsubMessage& Published(const std::string& data) const {
    return messages_.at(data).published;
  }
  const std::vector<std::string>& WithKey(const std::string& key) { return data_by_key_[key]; }
  // Whether the first is surely stored, and before the second, if that is.
  bool Precedes(const std::string& first, const std::string& second) const;

 private:
  struct Message {
    pubsub::PubsubMessage published;
    size_t request;
    size_t number;  // In the order of sending.
    absl::Duration sent_at;
    std::optional<absl::Duration> confirmed_at{};
    std::string id{};
  };
  struct Holder {
    absl::Duration since;
    std::set<std::string> maybe_acked;
    std::map<std::string, absl::Duration> acked_at;
  };

  void NoteId(const std::string& data, const std::string& id);

  std::map<std::string, Message> messages_;
  std::map<std::string, std::string> data_by_id_;
  std::map<std::string, std::vector<std::string>> data_by_key_;
  std::vector<std::string> confirmed_;
  std::map<std::string, Holder> holders_;
  absl::Status verdict_;
};

}  // namespace tidings
