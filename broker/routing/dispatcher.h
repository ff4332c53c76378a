#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "broker/peers/peers.pb.h"
#include "broker/routing/receiver.h"
#include "broker/runtime/executor.h"

namespace tidings {

// A subscription's partitions, as its dispatcher sees them.
class PartitionSource {
 public:
  virtual ~PartitionSource() = default;

  // Replies on the dispatcher's loop, and never inside the call. An error means that the
  // partition cannot be reached just now.
  virtual void Fetch(uint32_t partition, const FetchRequest& request, Reply<FetchResult> reply) = 0;
  virtual void GiveBack(const Leased& leased) = 0;
  virtual void OnStreamClosed(ReceiverId stream) = 0;
};

// Shares one subscription's messages among its receivers, in turn and within their flow control.
// It fills one response at a time, from all partitions. Not thread-safe: its loop owns it.
class Dispatcher : public std::enable_shared_from_this<Dispatcher> {
 public:
  Dispatcher(Executor& loop, std::unique_ptr<PartitionSource> source, size_t partitions,
             bool is_ordered)
      : loop_(loop), source_(std::move(source)), is_ordered_(is_ordered), partitions_(partitions) {}

  void Attach(ReceiverId id, std::shared_ptr<Receiver> receiver, const ReceiverOptions& options);

  // These ignore a receiver that is gone. Its leases outlive it.
  void Resume(ReceiverId id);
  void SetLease(ReceiverId id, absl::Duration lease);
  void Detach(ReceiverId id);

  // From the partition's leader.
  void OnNews(const wire::FeedNews& news);
  // That leader's news may have been lost.
  void OnGap(uint32_t partition);
  // The partition has another leader, whose leases count against no receiver.
  void OnNewLeader(uint32_t partition);
  // Closes the receivers of each kind for which `check` gives an error.
  void Close(absl::FunctionRef<absl::Status(ReceiverKind)> check);
  void CloseAll(const absl::Status& status) {
    Close([&](ReceiverKind) { return status; });
  }

  bool has_receivers() const { return !slots_.empty(); }

 private:
  // A receiver's dealings with one partition.
  struct Account {
    Amount out;                  // As the leader last said.
    bool may_have_more = false;  // Though none is known to be available to all.
    uint64_t last_generation = 0;
  };

  struct Slot {
    std::shared_ptr<Receiver> receiver;
    ReceiverOptions options;
    Amount credit;
    std::vector<Account> accounts;
    // Until when a Pull whose wait is over goes on waiting for an unreachable partition.
    absl::Duration lingers_until;
    bool busy = false;  // Its response is being filled or written.
    std::optional<std::list<ReceiverId>::iterator> place{};
  };

  struct Source {
    int64_t available = 1;        // At least. Until it has answered, it is taken to have something.
    bool has_new_leader = false;  // Since the fetch in hand began.
    std::optional<absl::Duration> unreachable_since;
    absl::Status failure;
    bool retries = false;
  };
  struct Response {
    ReceiverId receiver;
    std::vector<Leased> parts{};
    Amount total{};
    int64_t record_bytes = 0;
    int64_t share_used = 0;
    bool full = false;
    uint32_t fruitless = 0;  // A bit for each partition that has given it nothing.
  };

  void QueueIfReady(ReceiverId id, Slot& slot);
  void SetOutstanding(ReceiverId id, Slot& slot, uint32_t partition, Amount amount);
  void Pump();
  std::list<ReceiverId>::iterator ChooseReceiver();
  bool FetchMore();
  void ExpectReserved(uint32_t partition);
  void CloseOne(ReceiverId id, const absl::Status& status);
  void OnFetched(uint32_t partition, absl::StatusOr<FetchResult> result);
  void OnUnreachable(uint32_t partition, const absl::Status& status);
  void AnswerIdlePulls();
  void SendResponse();
  int64_t TotalAvailable() const;

  Executor& loop_;
  const std::unique_ptr<PartitionSource> source_;

  const bool is_ordered_;
  std::vector<Source> partitions_;
  uint32_t next_partition_ = 0;

  std::map<ReceiverId, Slot> slots_;
  std::list<ReceiverId> ready_;
  std::vector<ReceiverId> done_waiting_;
  std::optional<Response> response_;
  bool fetching_ = false;
};

}  // namespace tidings
