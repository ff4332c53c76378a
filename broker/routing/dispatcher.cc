#include "broker/routing/dispatcher.h"

#include <algorithm>
#include <numeric>

namespace tidings {
namespace {

constexpr int64_t kResponseMessages = 1'000;

// Some clients keep gRPC's limit of 4 MiB a message.
constexpr int64_t kResponseBytes = 3 << 20;

// Small stragglers of large publishes would otherwise hold gigabytes until they are sent.
constexpr int64_t kResponseRecordBytes = 16 << 20;

}  // namespace

void Dispatcher::Attach(ReceiverId id, std::shared_ptr<Receiver> receiver,
                        const ReceiverOptions& options) {
  QueueIfReady(id, slots_[id] = {std::move(receiver), options.lease, options.max_outstanding,
                                 options.wait.has_value()});
  if (options.wait == absl::ZeroDuration()) {
    done_waiting_.push_back(id);
  } else if (options.wait) {
    loop_.PostAfter(*options.wait, [self = shared_from_this(), id] {
      if (!self->slots_.contains(id)) return;
      self->done_waiting_.push_back(id);
      self->Pump();
    });
  }
  Pump();
}

void Dispatcher::Resume(ReceiverId id) {
  const auto it = slots_.find(id);
  if (it == slots_.end()) return;
  it->second.busy = false;
  QueueIfReady(id, it->second);
  Pump();
}

void Dispatcher::SetLease(ReceiverId id, absl::Duration lease) {
  if (const auto it = slots_.find(id); it != slots_.end()) it->second.lease = lease;
}

void Dispatcher::Detach(ReceiverId id) {
  const auto it = slots_.find(id);
  if (it == slots_.end()) return;
  if (it->second.place) ready_.erase(*it->second.place);
  if (it->second.is_pull) std::erase(done_waiting_, id);
  slots_.erase(it);
}

void Dispatcher::OnCredit(const Credits& credits) {
  for (const auto& [id, amount] : credits) {
    const auto it = slots_.find(id);
    if (it == slots_.end() || it->second.is_pull) continue;
    it->second.credit.messages += amount.messages;
    it->second.credit.bytes += amount.bytes;
    QueueIfReady(id, it->second);
  }
  Pump();
}

void Dispatcher::OnAvailable(uint32_t partition, int64_t messages) {
  available_.at(partition) = messages;
  Pump();
}

void Dispatcher::CloseAll(const absl::Status& status) {
  ready_.clear();
  done_waiting_.clear();
  for (auto& [id, slot] : std::exchange(slots_, {})) slot.receiver->Close(status);
}

void Dispatcher::QueueIfReady(ReceiverId id, Slot& slot) {
  if (slot.busy || slot.place || slot.credit.messages <= 0 || slot.credit.bytes <= 0) return;
  slot.place = ready_.insert(ready_.end(), id);
}

void Dispatcher::Pump() {
  while (!fetching_) {
    if (response_) {
      if (!FetchMore()) SendResponse();
    } else if (!ready_.empty() && TotalAvailable() > 0) {
      response_ = Response{ready_.front()};
      Slot& slot = slots_.at(ready_.front());
      slot.busy = true;
      slot.place.reset();
      ready_.pop_front();
    } else {
      // Only now is it certain that there is nothing for them.
      for (const ReceiverId id : std::exchange(done_waiting_, {})) {
        slots_.at(id).receiver->Deliver({});
        Detach(id);
      }
      return;
    }
  }
}

bool Dispatcher::FetchMore() {
  const auto it = slots_.find(response_->receiver);
  const int64_t available = TotalAvailable();
  if (it == slots_.end() || response_->full || available == 0) return false;
  const Slot& slot = it->second;
  const Amount& taken = response_->total;

  // An even share with the others that are ready, rounded up.
  const auto others = static_cast<int64_t>(ready_.size());
  const int64_t share = (taken.messages + available + others) / (others + 1);
  const Amount limit{
      std::min(slot.credit.messages, std::min(share, kResponseMessages) - taken.messages),
      slot.credit.bytes};
  if (limit.messages <= 0 || limit.bytes <= 0) return false;

  uint32_t partition = 0;
  do {
    partition = std::exchange(next_partition_, (next_partition_ + 1) % available_.size());
  } while (available_[partition] == 0);
  fetching_ = true;
  source_->Fetch(
      partition,
      {.receiver = response_->receiver,
       .lease = slot.lease,
       .limit = limit,
       .room_bytes = kResponseBytes - taken.bytes - taken.messages * kDeliveryOverheadBytes,
       .response_is_empty = taken.messages == 0,
       .room_for_records = kResponseRecordBytes - response_->record_bytes},
      [self = shared_from_this(), partition](absl::StatusOr<FetchResult> result) {
        self->OnFetched(partition, std::move(result));
      });
  return true;
}

void Dispatcher::OnFetched(uint32_t partition, absl::StatusOr<FetchResult> result) {
  fetching_ = false;
  if (!result.ok()) {
    CloseAll(result.status());
    return Pump();
  }
  available_[partition] = result->available;
  response_->full = result->response_is_full;
  const Amount fetched = result->leased.total;
  if (fetched.messages > 0) {
    response_->total.messages += fetched.messages;
    response_->total.bytes += fetched.bytes;
    response_->record_bytes += result->record_bytes;
    response_->parts.push_back(std::move(result->leased));
  }
  if (const auto it = slots_.find(response_->receiver); it != slots_.end()) {
    it->second.credit.messages -= fetched.messages;
    it->second.credit.bytes -= fetched.bytes;
  }
  Pump();
}

void Dispatcher::SendResponse() {
  const Response response = std::exchange(response_, std::nullopt).value();
  const auto it = slots_.find(response.receiver);
  if (it != slots_.end() && response.parts.empty()) {
    it->second.busy = false;
    it->second.place = ready_.insert(ready_.begin(), response.receiver);  // It keeps its turn.
    return;
  }
  const bool sent = it != slots_.end() && it->second.receiver->Deliver(response.parts);
  if (!sent) {
    for (const Leased& leased : response.parts) source_->GiveBack(leased);
  }
  if (!sent || it->second.is_pull) Detach(response.receiver);
}

int64_t Dispatcher::TotalAvailable() const {
  return std::accumulate(available_.begin(), available_.end(), int64_t{0});
}

}  // namespace tidings
