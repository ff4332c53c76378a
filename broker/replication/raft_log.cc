#include "broker/replication/raft_log.h"

#include "common/check.h"

namespace tidings {
namespace {

size_t MemoryOf(const RaftLog::Entry& entry) {
  return 2 * sizeof entry + (entry.payload ? entry.payload->size() : 0);
}

}  // namespace

void RaftLog::Reset(uint64_t index, uint64_t term, const stored::Members& members) {
  *this = {};
  base_ = index;
  base_term_ = term;
  changes_ = {{index, members}};
}

uint64_t RaftLog::TermOf(uint64_t index) const {
  if (index < base_ || index > last()) return 0;
  return index == base_ ? base_term_ : At(index).term;
}

size_t RaftLog::BytesAfter(uint64_t index) const {
  return index == last() ? 0 : bytes_put_ - At(index + 1).bytes_before;
}

std::optional<uint64_t> RaftLog::FirstHole() const {
  if (holes_ == 0) return std::nullopt;
  uint64_t index = base_ + 1;
  while (At(index).payload) ++index;
  return index;
}

void RaftLog::FillHole(uint64_t index, Payload payload, LogPosition at) {
  Entry& entry = At(index);
  CHECK(!entry.payload);
  --holes_;
  bytes_ += payload->size();
  entry.payload = std::move(payload);
  entry.payload_at = at;
}

void RaftLog::Put(uint64_t index, Entry entry) {
  CHECK(index > base_ && index <= last() + 1);
  entry.bytes_before = index <= last() ? At(index).bytes_before : bytes_put_;
  bytes_put_ = entry.bytes_before + (entry.payload ? entry.payload->size() : 0);
  for (; last() >= index; entries_.pop_back()) Forget(entries_.back());
  changes_.erase(changes_.lower_bound(index), changes_.end());
  if (entry.kind == FrameKind::kMembers) CHECK(changes_[index].ParseFromString(*entry.payload));
  bytes_ += MemoryOf(entry);
  if (!entry.payload) ++holes_;
  entries_.push_back(std::move(entry));
}

void RaftLog::DropThrough(uint64_t index) {
  for (; base_ < index; ++base_, entries_.pop_front()) {
    base_term_ = entries_.at(0).term;
    Forget(entries_.front());
  }
  changes_.erase(changes_.begin(), std::prev(changes_.upper_bound(base_)));
}

void RaftLog::Forget(const Entry& entry) {
  bytes_ -= MemoryOf(entry);
  if (!entry.payload) --holes_;
}

}  // namespace tidings
