#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "broker/feed/record.h"
#include "broker/partition/partition.h"

// The values that pass between a shard and those who serve its subscribers.

namespace tidings {

// An open StreamingPull, or a waiting Pull. Its low bits are the id of the broker that has it.
enum class ReceiverId : uint64_t { kNobody = 0 };
constexpr NodeId BrokerOf(ReceiverId receiver) { return NodeOf(Raw(receiver)); }

// One partition of one subscription.
struct FeedKey {
  TopicId topic;
  CursorId subscription;

  auto operator<=>(const FeedKey&) const = default;
};

struct Amount {
  int64_t messages = 0;
  int64_t bytes = 0;

  bool operator==(const Amount&) const = default;
  void operator+=(Amount other) { *this = {messages + other.messages, bytes + other.bytes}; }
  void operator-=(Amount other) { *this = {messages - other.messages, bytes - other.bytes}; }
};

// What leases that have ended give back to each receiver's flow control.
using Credits = absl::btree_map<ReceiverId, Amount>;
// All that each receiver has leased from a partition. Unlike a credit, it can be told twice.
using Outstanding = absl::btree_map<ReceiverId, Amount>;

// The most that a response adds to each message: its ack id, message id, time and attempt.
inline constexpr int64_t kDeliveryOverheadBytes = 104;

// It decides how much of one ordering key a receiver may have out.
enum class ReceiverKind : uint8_t {
  kStream,  // Any number of messages.
  kPull,    // One batch.
  kPush,    // One message.
};

// FAILED_PRECONDITION unless a subscription with these settings has such receivers.
inline absl::Status CheckReceiver(ReceiverKind kind, bool is_push, bool is_detached) {
  if (is_detached) {
    return absl::FailedPreconditionError(
        "the subscription has been detached from its topic; it can only be read, updated or "
        "deleted");
  }
  if (is_push == (kind == ReceiverKind::kPush)) return absl::OkStatus();
  return absl::FailedPreconditionError(
      is_push ? "this is a push subscription; to pull from it, set an empty push_config"
              : "this is no longer a push subscription");
}

inline constexpr int64_t kResponseMessages = 1'000;
// Some clients keep gRPC's limit of 4 MiB a message.
inline constexpr int64_t kResponseBytes = 3 << 20;
// Small stragglers of large publishes would otherwise hold gigabytes until they are sent.
inline constexpr int64_t kResponseRecordBytes = 16 << 20;

struct FetchRequest {
  ReceiverId receiver;
  absl::Duration lease;

  // The last message may take the bytes past their limit, or a large one would never go.
  Amount limit;

  // What the response still holds. A message that does not fit goes only into an empty one.
  int64_t room_bytes;
  bool response_is_empty;

  // A response keeps the whole record of each of its messages in memory. The last may pass this.
  int64_t room_for_records;
  // Its part of what is available to all. The keys that it already has are beyond that.
  int64_t share;

  ReceiverKind kind;
  Amount window;    // The receiver's flow control.
  uint64_t client;  // The hash of a stream's client_id, or 0.
  // Of the last messages that have reached the receiver from this partition's leader.
  uint64_t last_generation;
  // It cannot wait for an offer, so it may take what is held for other brokers.
  bool is_urgent;
};

// One delivery of one message, as its ack id names it.
struct DeliveryRef {
  Offset offset;
  uint32_t size;
  uint32_t epoch;
  uint64_t generation;
  // If it is ordered: how far before it is the message that has to be acked first, or 0 for none.
  uint64_t gap = 0;
};

// What a subscriber says of some deliveries.
struct Settlement {
  enum class Kind : uint8_t {
    kAck,
    kSetDeadline,  // With a `lease` of zero, a nack.
    kGiveBack,     // They reached nobody, so this counts as no attempt.
  };

  Kind kind;
  absl::Duration lease = absl::ZeroDuration();
};

enum class RefusalCause : uint8_t { kInvalid, kUnordered, kUnavailable };

// A delivery that could not be settled, by its place among those of its partition.
struct Refusal {
  uint32_t partition;
  uint32_t index;
  RefusalCause cause;
};
using Refusals = std::vector<Refusal>;

// Messages that were leased together.
struct Leased {
  struct Run {
    std::shared_ptr<const Record> record;
    Offset first;
    Offset end;
    uint32_t attempt = 0;  // delivery_attempt: from 1, or 0 without a dead-letter policy.
    uint64_t key = 0;      // 0 unless they are ordered.
    uint64_t gap = 0;      // That of the first.
  };

  uint32_t partition = 0;
  uint64_t first_message_id = 0;
  uint32_t epoch = 0;
  uint64_t generation = 0;  // Tells this delivery from earlier ones of the same message.
  std::vector<Run> runs;
  Amount total;

  void Add(const std::shared_ptr<const Record>& record, Offset offset, uint32_t attempt = 0,
           uint64_t key = 0, uint64_t gap = 0) {
    if (runs.empty() || runs.back().record != record || runs.back().end != offset ||
        runs.back().attempt != attempt || (key != 0 && gap != 1)) {
      runs.push_back({record, offset, offset, attempt, key, gap});
    }
    ++runs.back().end;
    total += {1, std::ssize(record->Message(offset))};
  }

  // Calls visit(record, delivery) for each message.
  template <typename Visitor>
  void ForEach(Visitor visit) const {
    for (const Run& run : runs) ForEachIn(run, visit);
  }

  template <typename Visitor>
  void ForEachIn(const Run& run, Visitor visit) const {
    for (Offset offset = run.first; offset < run.end; ++offset) {
      const auto size = static_cast<uint32_t>(run.record->Message(offset).size());
      const uint64_t gap = offset == run.first ? run.gap : run.key == 0 ? 0 : 1;
      visit(*run.record, DeliveryRef{offset, size, epoch, generation, gap});
    }
  }
};

struct FetchResult {
  Leased leased;
  int64_t record_bytes = 0;  // At least the memory that `leased` keeps.
  bool response_is_full = false;

  // What is left. After a 0, the listener hears when there is more.
  int64_t available = 0;
  int64_t share_used = 0;
  // The receiver's own keys have more. After a false, the listener hears when they do.
  bool has_reserved = false;
  Amount outstanding;  // The receiver's, with these.
};

// What a backlog reports besides its size and age. v1::RegionBacklog describes them.
enum Figure {
  kLeased,
  kDelayed,
  kRetainedAcked,
  kReceived,
  kFiltered,
  kAcked,
  kExpired,
  kDeadLettered,
  kFigures,
};

struct Backlog {
  Amount unacked;
  std::optional<absl::Time> oldest;
  std::array<int64_t, kFigures> figures{};

  bool operator==(const Backlog&) const = default;
};

// Called on the shard's loop.
class ShardListener {
 public:
  virtual ~ShardListener() = default;

  virtual void OnAvailable(NodeId reader, CursorId subscription, uint32_t partition,
                           int64_t messages) = 0;
  // The stream's own ordering keys have messages.
  virtual void OnReserved(CursorId subscription, uint32_t partition, ReceiverId receiver) = 0;

  // For the receivers whose leases have ended.
  virtual void OnOutstanding(CursorId subscription, uint32_t partition,
                             const Outstanding& changed) = 0;
  // For a broker that may have missed some of that.
  virtual void OnRestated(NodeId reader, CursorId subscription, uint32_t partition,
                          const Outstanding& all) = 0;
  virtual void OnDeleted(NodeId reader, CursorId subscription) = 0;
};

}  // namespace tidings
