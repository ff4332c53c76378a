#include "broker/routing/dispatcher.h"

#include <algorithm>

#include "broker/routing/retry.h"

namespace tidings {
namespace {

constexpr absl::Duration kUnreachableRetry = absl::Milliseconds(100);

}  // namespace

void Dispatcher::Attach(ReceiverId id, std::shared_ptr<Receiver> receiver,
                        const ReceiverOptions& options) {
  for (Source& partition : partitions_) {
    // Nobody has been waiting for it, so its time starts now.
    if (slots_.empty() && partition.unreachable_since) partition.unreachable_since = loop_.Uptime();
  }
  const bool returns_at_once = options.wait == absl::ZeroDuration();
  // A Pull that does not wait would miss news that is on its way. A stream claims what an earlier
  // one of its client has left.
  const Account account{.out = {},
                        .may_have_more = returns_at_once || (is_ordered_ && options.client != 0)};
  QueueIfReady(id, slots_[id] = {std::move(receiver), options, options.max_outstanding,
                                 std::vector(partitions_.size(), account),
                                 returns_at_once ? loop_.Uptime() + kLeaderWait : loop_.Uptime()});
  if (returns_at_once) {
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
  if (const auto it = slots_.find(id); it != slots_.end()) it->second.options.lease = lease;
}

void Dispatcher::Detach(ReceiverId id) {
  const auto it = slots_.find(id);
  if (it == slots_.end()) return;
  if (it->second.place) ready_.erase(*it->second.place);
  if (it->second.options.wait) std::erase(done_waiting_, id);
  if (is_ordered_ && it->second.options.client != 0) source_->OnStreamClosed(id);
  slots_.erase(it);
}

void Dispatcher::OnNews(const wire::FeedNews& news) {
  if (news.lists_all()) {
    for (auto& [id, slot] : slots_) SetOutstanding(id, slot, news.partition(), {});
    ExpectReserved(news.partition());
  }
  if (const auto it = slots_.find(ReceiverId{news.reserved_for()}); it != slots_.end()) {
    it->second.accounts.at(news.partition()).may_have_more = true;
  }
  for (const wire::Outstanding& amount : news.outstanding()) {
    const auto it = slots_.find(ReceiverId{amount.receiver()});
    if (it == slots_.end()) continue;
    SetOutstanding(it->first, it->second, news.partition(), {amount.messages(), amount.bytes()});
  }
  if (news.available() > 0) partitions_.at(news.partition()).available = news.available();
  Pump();
}

void Dispatcher::OnGap(uint32_t partition) {
  int64_t& available = partitions_.at(partition).available;
  available = std::max<int64_t>(available, 1);
  ExpectReserved(partition);
  Pump();
}

void Dispatcher::ExpectReserved(uint32_t partition) {
  if (!is_ordered_) return;
  for (auto& [id, slot] : slots_) slot.accounts.at(partition).may_have_more |= !slot.options.wait;
}

void Dispatcher::OnNewLeader(uint32_t partition) {
  for (auto& [id, slot] : slots_) SetOutstanding(id, slot, partition, {});
  partitions_.at(partition).has_new_leader = true;
  OnGap(partition);
}

void Dispatcher::SetOutstanding(ReceiverId id, Slot& slot, uint32_t partition, Amount amount) {
  slot.credit += std::exchange(slot.accounts.at(partition).out, amount);
  slot.credit -= amount;
  if (slot.place && (slot.credit.messages <= 0 || slot.credit.bytes <= 0)) {
    ready_.erase(*std::exchange(slot.place, std::nullopt));
  }
  QueueIfReady(id, slot);
}

void Dispatcher::Close(absl::FunctionRef<absl::Status(ReceiverKind)> check) {
  for (auto it = slots_.begin(); it != slots_.end();) {
    const auto& [id, slot] = *it++;
    if (const absl::Status status = check(slot.options.kind); !status.ok()) CloseOne(id, status);
  }
}

void Dispatcher::CloseOne(ReceiverId id, const absl::Status& status) {
  const auto it = slots_.find(id);
  if (it == slots_.end()) return;
  it->second.receiver->Close(status);
  Detach(id);
}

void Dispatcher::QueueIfReady(ReceiverId id, Slot& slot) {
  if (slot.busy || slot.place || slot.credit.messages <= 0 || slot.credit.bytes <= 0) return;
  slot.place = ready_.insert(ready_.end(), id);
}

void Dispatcher::Pump() {
  while (!fetching_) {
    if (response_) {
      if (!FetchMore()) SendResponse();
      continue;
    }
    // Only now is it certain that there is nothing for them.
    if (ready_.empty() || TotalAvailable() == 0) AnswerIdlePulls();
    const auto place = ChooseReceiver();
    if (place == ready_.end()) return;
    response_ = Response{*place};
    Slot& slot = slots_.at(*place);
    slot.busy = true;
    slot.place.reset();
    ready_.erase(place);
  }
}

std::list<ReceiverId>::iterator Dispatcher::ChooseReceiver() {
  if (TotalAvailable() > 0) return ready_.begin();
  if (!is_ordered_ && done_waiting_.empty()) return ready_.end();
  return std::ranges::find_if(ready_, [&](ReceiverId id) {
    return std::ranges::any_of(slots_.at(id).accounts, &Account::may_have_more);
  });
}

void Dispatcher::AnswerIdlePulls() {
  const auto unreachable = std::ranges::find_if(
      partitions_, [](const Source& partition) { return partition.unreachable_since.has_value(); });
  for (const ReceiverId id : std::exchange(done_waiting_, {})) {
    Slot& slot = slots_.at(id);
    if (slot.place && std::ranges::any_of(slot.accounts, &Account::may_have_more)) {
      done_waiting_.push_back(id);
      continue;
    }
    if (unreachable == partitions_.end()) {
      slot.receiver->Deliver({});
    } else if (loop_.Uptime() >= slot.lingers_until) {
      slot.receiver->Close(unreachable->failure);  // An empty answer would pass for no backlog.
    } else {
      done_waiting_.push_back(id);
      continue;
    }
    Detach(id);
  }
}

bool Dispatcher::FetchMore() {
  const auto it = slots_.find(response_->receiver);
  if (it == slots_.end() || response_->full) return false;
  const Slot& slot = it->second;
  const ReceiverOptions& options = slot.options;
  const Amount& taken = response_->total;
  // A Pull's limit is on its one response, whatever becomes of the leases meanwhile.
  const int64_t most = std::min(kResponseMessages, options.max_outstanding.messages);
  const Amount limit{std::min(slot.credit.messages, most - taken.messages), slot.credit.bytes};
  if (limit.messages <= 0 || limit.bytes <= 0) return false;

  // An even share with the others that are ready, rounded up.
  const auto others = static_cast<int64_t>(ready_.size());
  const int64_t used = response_->share_used;
  const int64_t share =
      others == 0 ? kResponseMessages
                  : std::max<int64_t>((used + TotalAvailable() + others) / (others + 1) - used, 0);
  uint32_t partition = 0;
  for (size_t tried = 0;; ++tried) {
    if (tried == partitions_.size()) return false;
    partition = std::exchange(next_partition_, (next_partition_ + 1) % partitions_.size());
    if ((response_->fruitless >> partition & 1) != 0) continue;
    if (slot.accounts[partition].may_have_more ||
        (share > 0 && partitions_[partition].available > 0))
      break;
  }
  partitions_[partition].has_new_leader = false;
  fetching_ = true;
  source_->Fetch(
      partition,
      {.receiver = response_->receiver,
       .lease = options.lease,
       .limit = limit,
       .room_bytes = kResponseBytes - taken.bytes - taken.messages * kDeliveryOverheadBytes,
       .response_is_empty = taken.messages == 0,
       .room_for_records = kResponseRecordBytes - response_->record_bytes,
       .share = share,
       .kind = options.kind,
       .window = options.max_outstanding,
       .client = options.client,
       .last_generation = slot.accounts[partition].last_generation,
       .is_urgent = options.wait == absl::ZeroDuration()},
      [self = shared_from_this(), partition](absl::StatusOr<FetchResult> result) {
        self->OnFetched(partition, std::move(result));
      });
  return true;
}

void Dispatcher::OnFetched(uint32_t partition, absl::StatusOr<FetchResult> result) {
  fetching_ = false;
  if (!result.ok()) {
    absl::IsFailedPrecondition(result.status()) ? CloseOne(response_->receiver, result.status())
                                                : OnUnreachable(partition, result.status());
    return Pump();
  }
  Source& source = partitions_[partition];
  source.unreachable_since.reset();
  if (source.has_new_leader) {
    // They may be an earlier leader's, whose leases count against no credit.
    source_->GiveBack(result->leased);
    return Pump();
  }
  source.available = result->available;
  response_->full = result->response_is_full;
  const Amount fetched = result->leased.total;
  if (const auto it = slots_.find(response_->receiver); it != slots_.end()) {
    Account& account = it->second.accounts[partition];
    account.may_have_more = result->has_reserved;
    if (fetched.messages > 0) account.last_generation = result->leased.generation;
    SetOutstanding(it->first, it->second, partition, result->outstanding);
  }
  if (fetched.messages > 0) {
    response_->total += fetched;
    response_->record_bytes += result->record_bytes;
    response_->share_used += result->share_used;
    response_->parts.push_back(std::move(result->leased));
  } else {
    response_->fruitless |= 1U << partition;
  }
  Pump();
}

void Dispatcher::OnUnreachable(uint32_t partition, const absl::Status& status) {
  const absl::Duration now = loop_.Uptime();
  Source& source = partitions_[partition];
  source.available = source.has_new_leader ? 1 : 0;
  for (auto& [id, slot] : slots_) slot.accounts[partition].may_have_more = false;
  // Whether the subscription is gone is for the catalog to say.
  source.failure = GaveUp(absl::IsNotFound(status) ? NoLeader() : status);
  if (!source.unreachable_since) source.unreachable_since = now;
  if (std::ranges::all_of(partitions_, [&](const Source& any) {
        return now - any.unreachable_since.value_or(now) >= kLeaderWait;
      })) {
    CloseAll(source.failure);
  }
  if (std::exchange(source.retries, true)) return;
  loop_.PostAfter(kUnreachableRetry, [self = shared_from_this(), partition] {
    self->partitions_[partition].retries = false;
    self->OnGap(partition);
  });
}

void Dispatcher::SendResponse() {
  const Response response = std::exchange(response_, std::nullopt).value();
  const auto it = slots_.find(response.receiver);
  if (it != slots_.end() && response.parts.empty()) {
    it->second.busy = false;
    QueueIfReady(response.receiver, it->second);
    // It keeps its turn, unless a partition is still looking for messages.
    if (it->second.place && TotalAvailable() == 0)
      ready_.splice(ready_.begin(), ready_, *it->second.place);
    return;
  }
  const bool sent = it != slots_.end() && it->second.receiver->Deliver(response.parts);
  if (!sent) {
    for (const Leased& leased : response.parts) source_->GiveBack(leased);
  }
  if (!sent || it->second.options.wait) Detach(response.receiver);
}

int64_t Dispatcher::TotalAvailable() const {
  int64_t total = 0;
  for (const Source& partition : partitions_) total += partition.available;
  return total;
}

}  // namespace tidings
