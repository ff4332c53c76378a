#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "broker/simulation/features.h"

namespace tidings {

// Something happens at an unknown moment between these two.
struct Window {
  absl::Time from;
  absl::Time until;

  bool operator==(const Window&) const = default;
  bool Overlaps(const Window& other) const { return from < other.until && other.from < until; }
};

// What one subscription has to do, written for plainness and with none of the broker's logic.
// A message is its place in the topic. Time passes only in Fire: the caller sees to it that no
// call falls within a timer's window.
class SubscriptionModel {
 public:
  struct Topic {
    Messages messages;  // With their ids and publish times.
    absl::Duration retention;
  };
  struct Snapshot {
    std::set<int> unacked;
    int end;  // It also has all from here on.
  };
  struct Timer {
    enum Kind { kLease, kBackoff, kRetention, kTopicRetention, kAckedRetention } kind;
    int message;
    Window window;
  };

  SubscriptionModel(const Topic& topic, Features features);

  void OnPublished(int message);
  // Fails unless a Pull may give this. An empty one says that there is nothing to deliver.
  absl::Status OnPulled(const Received& response, Window call);
  RefusedIds Ack(Received deliveries);
  RefusedIds SetDeadline(Received deliveries, absl::Duration lease, Window call);
  void Seek(absl::Time time, absl::Time now);
  void Seek(const Snapshot& snapshot, absl::Time now);
  void OnRestarted(Window outage);

  std::vector<Timer> Timers() const;
  // Whether the outcome depends on its order with another timer, which nothing promises.
  bool Races(const Timer& timer) const;
  void Fire(const Timer& timer);

  Snapshot TakeSnapshot() const;
  Messages Unacked() const;
  v1::RegionBacklog Figures() const;
  // The deliveries whose leases last, and all that there have been.
  Received Leased() const;
  const Received& delivered() const { return delivered_; }
  // Those forwarded since the last call.
  std::vector<int> TakeDeadLetters() { return std::exchange(dead_letters_, {}); }
  const Features& features() const { return features_; }

 private:
  struct Lease {
    std::string ack_id;
    Window ends;
    absl::Time latest_end;  // That it ever had.
  };
  struct Waiting {
    Window expires;
    int failures = 0;
    std::optional<Lease> lease{};
    std::optional<Window> backoff{};
    // It leaves once the earlier messages of its key have. Until then its lease stands still.
    enum { kNo, kAcked, kExhausted } is_held = kNo;

    bool IsOut() const { return lease && is_held == kNo; }
  };
  struct Delivery {
    int message;
    int seeks;
    bool is_acked = false;
  };

  // The unacked messages that are ordered with this one, and itself.
  std::vector<int> KeyOf(int message) const;
  bool IsFirst(int message) const { return KeyOf(message).front() == message; }
  bool KeyIsOut(int message) const;
  absl::Status CheckDelivery(int message, const pubsub::ReceivedMessage& received,
                             const std::set<int>& earlier_in_response) const;
  bool IsLive(const std::string& ack_id) const;
  void SortByMessage(Received& deliveries) const;

  void Fail(int message, Window when);
  void Forward(int message);
  void Remove(int message);
  void Replace(const std::set<int>& unacked, absl::Time now);
  void Add(int message, absl::Time now);
  Window Expiry(int message, absl::Duration retention, absl::Time now) const;

  const Topic& topic_;
  const Features features_;
  std::map<int, Waiting> unacked_;
  // What a seek to a time brings back, and until when.
  std::map<int, Window> kept_by_topic_;
  std::map<int, Window> kept_though_acked_;
  std::map<std::string, Delivery> deliveries_;  // By ack id.
  Received delivered_;
  std::vector<int> dead_letters_;
  v1::MessageTotals totals_;
  int seeks_ = 0;
};

// The data of the topic's message at this place begins so.
std::string LabelOf(int message);

}  // namespace tidings
