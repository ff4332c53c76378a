#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/time/time.h"
#include "broker/partition/partition.h"
#include "broker/shard/record.h"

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

// The most that a response adds to each message: its ack id, message id and time.
inline constexpr int64_t kDeliveryOverheadBytes = 100;

// It decides how much of one ordering key a receiver may have out.
enum class ReceiverKind : uint8_t {
  kStream,  // Any number of messages.
  kPull,    // One batch.
  kPush,    // One message.
};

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
};

// One delivery of one message, as its ack id names it.
struct DeliveryRef {
  Offset offset;
  uint32_t size;
  uint32_t epoch;
  uint32_t generation;
};

// Messages that were leased together.
struct Leased {
  struct Run {
    std::shared_ptr<const Record> record;
    Offset first;
    Offset end;
    uint32_t attempt = 0;  // delivery_attempt: from 1, or 0 without a dead-letter policy.
  };

  uint32_t partition = 0;
  uint64_t first_message_id = 0;
  uint32_t epoch = 0;
  uint32_t generation = 0;  // Tells this delivery from earlier ones of the same message.
  std::vector<Run> runs;
  Amount total;

  // Calls visit(record, delivery) for each message.
  template <typename Visitor>
  void ForEach(Visitor visit) const {
    for (const Run& run : runs) {
      for (Offset offset = run.first; offset < run.end; ++offset) {
        const auto size = static_cast<uint32_t>(run.record->Message(offset).size());
        visit(*run.record, DeliveryRef{offset, size, epoch, generation});
      }
    }
  }
};

struct FetchResult {
  Leased leased;
  int64_t record_bytes = 0;  // At least the memory that `leased` keeps.
  bool response_is_full = false;

  // What is left. After a 0, the listener hears when there is more.
  int64_t available = 0;
  Amount outstanding;  // The receiver's, with these.
};

struct Backlog {
  Amount unacked;
  std::optional<absl::Time> oldest;

  bool operator==(const Backlog&) const = default;
};

// Called on the shard's loop.
class ShardListener {
 public:
  virtual ~ShardListener() = default;

  virtual void OnAvailable(NodeId reader, CursorId subscription, uint32_t partition,
                           int64_t messages) = 0;
  // For the receivers whose leases have ended.
  virtual void OnOutstanding(CursorId subscription, uint32_t partition,
                             const Outstanding& changed) = 0;
  // For a broker that may have missed some of that.
  virtual void OnRestated(NodeId reader, CursorId subscription, uint32_t partition,
                          const Outstanding& all) = 0;
  virtual void OnDeleted(NodeId reader, CursorId subscription) = 0;
};

}  // namespace tidings
