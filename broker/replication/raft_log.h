#pragma once

#include <deque>
#include <map>
#include <optional>

#include "broker/storage/frame.h"
#include "broker/storage/storage.pb.h"

namespace tidings {

// The tail of one group's log, in memory: the entries that are not applied yet, and those that
// another member may still ask for. Not thread-safe.
class RaftLog {
 public:
  struct Entry {
    uint64_t term = 0;
    FrameKind kind = FrameKind::kEntry;  // Or kMembers.
    Payload payload{};                   // Empty for a barrier, and null if it is damaged.
    uint64_t write = 0;                  // Tells its write from that of an entry that it replaced.
    // Set once it is synced. They differ if a sound copy came later.
    std::optional<LogPosition> logged_at{};
    LogPosition payload_at{};
    uint64_t bytes_before = 0;  // A running total, which Put sets.
  };

  // Starts again, after the entry of this index and term.
  void Reset(uint64_t index, uint64_t term, const stored::Members& members);

  uint64_t base() const { return base_; }
  uint64_t last() const { return base_ + entries_.size(); }
  size_t bytes() const { return bytes_; }
  // The size of the payloads, for an index from the base to the last.
  size_t BytesAfter(uint64_t index) const;
  // 0 unless the index is from the base to the last.
  uint64_t TermOf(uint64_t index) const;
  const Entry& At(uint64_t index) const { return entries_.at(index - base_ - 1); }
  Entry& At(uint64_t index) { return entries_.at(index - base_ - 1); }

  // By the index from which they hold. The first is at the base or before it.
  const std::map<uint64_t, stored::Members>& changes() const { return changes_; }
  // The latest, committed or not.
  const stored::Members& members() const { return changes_.rbegin()->second; }
  uint64_t members_index() const { return changes_.rbegin()->first; }

  // The first damaged entry.
  std::optional<uint64_t> FirstHole() const;
  void FillHole(uint64_t index, Payload payload, LogPosition at);

  // Replaces any entries from `index` on.
  void Put(uint64_t index, Entry entry);
  void DropThrough(uint64_t index);

 private:
  void Forget(const Entry& entry);

  uint64_t base_ = 0;
  uint64_t base_term_ = 0;
  std::deque<Entry> entries_;
  std::map<uint64_t, stored::Members> changes_{{0, {}}};
  size_t bytes_ = 0;
  uint64_t bytes_put_ = 0;
  size_t holes_ = 0;
};

}  // namespace tidings
