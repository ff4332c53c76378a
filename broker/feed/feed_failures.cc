// What a Feed does with a message whose lease ends without an ack.

#include <algorithm>
#include <ranges>

#include "broker/feed/feed.h"

namespace tidings {
namespace {

using State = Lease::State;

constexpr Amount kDeadLetterBatch{1000, 4 << 20};

}  // namespace

void Feed::Fail(Offset offset, Blame blame, absl::Duration now) {
  Lease* lease = state_.leases.Find(offset);
  if (lease == nullptr || lease->state != State::kOut) return;
  if (lease->key != 0) {
    const std::vector<Offset> later = ordered_->LeasesOf(lease->key, offset + 1);
    for (auto it = later.rbegin(); it != later.rend(); ++it) Return(*it, 0, now);
  }
  const bool counts =
      blame == Blame::kCounts && (policy().has_retry() || policy().has_dead_letter());
  const uint32_t failures = counts ? state_.FailuresOf(offset) + 1 : 0;
  if (!policy().has_dead_letter() || failures < policy().dead_letter().attempts()) {
    const uint64_t key = lease->key;
    Return(offset, failures, now);
    if (key != 0 && blame == Blame::kCounts) ordered_->OnFailed(key);
    return;
  }
  // This failure is not stored, so a leader that takes over repeats the attempt and the forwarding.
  if (IsStored(lease->key)) journal_.End(offset, lease->generation, 0);
  if (lease->key != 0) ordered_->OnExhausted(lease->key);
  Exhaust(offset, *lease);
}

// `failures` is the message's new count, or 0 to leave it.
void Feed::Return(Offset offset, uint32_t failures, absl::Duration now) {
  const Lease lease = EndLease(offset).value();
  if (failures > 0 || IsStored(lease.key)) journal_.End(offset, lease.generation, failures);
  if (failures > 0) state_.new_failures[offset] = std::min(failures, FailureCounts::kMost);
  const absl::Duration delay = failures > 0 && policy().has_retry()
                                   ? Backoff(policy().retry(), failures)
                                   : absl::ZeroDuration();
  if (delay > absl::ZeroDuration()) state_.delays.Add({offset, lease.key != 0}, now + delay);
  if (lease.key != 0) {
    ordered_->OnReturned(offset, lease);
  } else if (delay == absl::ZeroDuration()) {
    lineup_->PutBack(offset);
  }
}

// Forwarding counts as the ack, so it keeps the order of acks.
void Feed::Exhaust(Offset offset, Lease& lease) {
  if (lease.gap != 0 && !IsLeaving(offset - lease.gap)) {
    state_.leases.SetState(lease, State::kExhausted);
    successors_[offset - lease.gap] = {offset, lease.size};
  } else {
    state_.leases.SetState(lease, State::kDeadLettering);
    dead_letters_.push_back(offset);
  }
}

std::optional<Lease> Feed::EndLease(Offset offset) {
  const std::optional<Lease> lease = state_.leases.End(offset);
  if (lease && lease->gap != 0 && !successors_.empty()) successors_.erase(offset - lease->gap);
  return lease;
}

void Feed::OnLogged(const stored::LeaseChanges& changes) {
  for (const stored::LeaseChanges::End& end : changes.ended()) {
    const auto it = state_.new_failures.find(end.offset());
    if (it != state_.new_failures.end() && it->second <= end.failures())
      state_.new_failures.erase(it);
  }
}

std::optional<Offset> Feed::TakeDeadLetters(Leased& letters) {
  letters.epoch = state_.cursor.state.epoch();
  for (; !dead_letters_.empty() && letters.total.messages < kDeadLetterBatch.messages &&
         letters.total.bytes < kDeadLetterBatch.bytes;
       dead_letters_.pop_front()) {
    const Offset offset = dead_letters_.front();
    const Lease* lease = state_.leases.Find(offset);
    if (lease == nullptr || lease->state != State::kDeadLettering) continue;
    const std::shared_ptr<const Record> record = state_.cache.Find(key_.topic, offset);
    if (record == nullptr) return letters.runs.empty() ? std::optional(offset) : std::nullopt;
    letters.Add(record, offset, state_.FailuresOf(offset) + 1);
  }
  return std::nullopt;
}

ReadAhead Feed::ReadAheadOfDeadLetters() const {
  const auto count = std::min(std::ssize(dead_letters_), kDeadLetterBatch.messages);
  return ReadAheadOfList({dead_letters_.begin(), dead_letters_.begin() + count});
}

void Feed::OnForwarded(const Leased& letters, Forwarding outcome, absl::Duration now) {
  letters.ForEach([&](const Record&, const DeliveryRef& letter) {
    const Lease* lease = state_.leases.Find(letter.offset);
    if (lease == nullptr || lease->state != State::kDeadLettering) return;
    if (outcome == Forwarding::kStored) {
      journal_.DeadLettered(letter.offset, letter.size);
    } else if (outcome == Forwarding::kToBeRetried) {
      dead_letters_.push_back(letter.offset);
    } else {
      OnNotForwarded(letter.offset, now);
    }
  });
}

void Feed::OnNotForwarded(Offset offset, absl::Duration now) {
  const Lease* lease = state_.leases.Find(offset);
  if (lease == nullptr || lease->state != State::kDeadLettering) return;
  const uint64_t key = lease->key;
  Return(offset, state_.FailuresOf(offset) + 1, now);
  if (key != 0) ordered_->OnFailed(key);
}

}  // namespace tidings
