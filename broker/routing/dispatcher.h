#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "broker/routing/receiver.h"
#include "broker/runtime/executor.h"

namespace tidings {

// A subscription's partitions, as its dispatcher sees them.
class PartitionSource {
 public:
  virtual ~PartitionSource() = default;

  // Replies on the dispatcher's loop, and never inside the call.
  virtual void Fetch(uint32_t partition, const FetchRequest& request, Reply<FetchResult> reply) = 0;
  virtual void GiveBack(const Leased& leased) = 0;
};

// Shares one subscription's messages among its receivers, in turn and within their flow control.
// It fills one response at a time, from all partitions. Not thread-safe: its loop owns it.
class Dispatcher : public std::enable_shared_from_this<Dispatcher> {
 public:
  Dispatcher(Executor& loop, std::unique_ptr<PartitionSource> source, size_t partitions)
      : loop_(loop), source_(std::move(source)), available_(partitions, 1) {}

  void Attach(ReceiverId id, std::shared_ptr<Receiver> receiver, const ReceiverOptions& options);

  // These ignore a receiver that is gone. Its leases outlive it.
  void Resume(ReceiverId id);
  void SetLease(ReceiverId id, absl::Duration lease);
  void Detach(ReceiverId id);
  void OnCredit(const Credits& credits);

  void OnAvailable(uint32_t partition, int64_t messages);
  void CloseAll(const absl::Status& status);

  bool has_receivers() const { return !slots_.empty(); }

 private:
  struct Slot {
    std::shared_ptr<Receiver> receiver;
    absl::Duration lease;
    Amount credit;
    bool is_pull;
    bool busy = false;  // Its response is being filled or written.
    std::optional<std::list<ReceiverId>::iterator> place{};
  };

  struct Response {
    ReceiverId receiver;
    std::vector<Leased> parts{};
    Amount total{};
    int64_t record_bytes = 0;
    bool full = false;
  };

  void QueueIfReady(ReceiverId id, Slot& slot);
  void Pump();
  bool FetchMore();
  void OnFetched(uint32_t partition, absl::StatusOr<FetchResult> result);
  void SendResponse();
  int64_t TotalAvailable() const;

  Executor& loop_;
  const std::unique_ptr<PartitionSource> source_;

  // By partition, at least. Until one has answered, it is taken to have something.
  std::vector<int64_t> available_;
  uint32_t next_partition_ = 0;

  absl::node_hash_map<ReceiverId, Slot> slots_;
  std::list<ReceiverId> ready_;
  std::vector<ReceiverId> done_waiting_;
  std::optional<Response> response_;
  bool fetching_ = false;
};

}  // namespace tidings
