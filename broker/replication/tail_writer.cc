#include "broker/replication/tail_writer.h"

#include <algorithm>
#include <utility>

namespace tidings {
namespace {

// Stuck entries may keep a few segments, and more the more there is to copy.
constexpr uint64_t kSegmentsKept = 3;
constexpr size_t kBytesPerSegmentKept = 8 << 20;

FrameKind CopyOf(FrameKind kind) {
  return kind == FrameKind::kEntry ? FrameKind::kEntryCopy : FrameKind::kMembersCopy;
}

}  // namespace

void TailWriter::WriteNew() {
  const auto is_new = [](const RaftLog::Entry& entry) {
    return entry.write == 0 && !entry.logged_at;
  };
  uint64_t first = tail_.last() + 1;
  while (first - 1 > tail_.base() && is_new(tail_.At(first - 1))) --first;
  if (first <= tail_.last()) WriteFrom(first, /*is_copy=*/false);
}

void TailWriter::CopyIfStuck(uint64_t applied_index) {
  if (std::exchange(applied_at_tick_, applied_index) != applied_index) {
    between_copies_ = absl::ZeroDuration();
    return;
  }
  if (applied_index == tail_.last() || !started_at_.empty() || tail_.FirstHole() ||
      executor_.Uptime() - copied_at_ < between_copies_) {
    return;
  }
  const uint64_t allowed = kSegmentsKept + tail_.BytesAfter(applied_index) / kBytesPerSegmentKept;
  if (log_.synced_end().segment < tail_.At(applied_index + 1).logged_at->segment + allowed) return;
  // Ever less often, since the copies themselves fill segments.
  between_copies_ = std::clamp(2 * between_copies_, absl::Milliseconds(100), absl::Seconds(10));
  copied_at_ = executor_.Uptime();
  WriteFrom(applied_index + 1, /*is_copy=*/true);
}

void TailWriter::WriteFrom(uint64_t first, bool is_copy) {
  const uint64_t write = ++last_write_;
  std::vector<Frame> frames;
  for (uint64_t index = first; index <= tail_.last(); ++index) {
    RaftLog::Entry& entry = tail_.At(index);
    entry.write = write;
    frames.push_back(
        {is_copy ? CopyOf(entry.kind) : entry.kind, group_, entry.term, index, entry.payload});
  }
  const size_t bytes = tail_.BytesAfter(first - 1);
  unsynced_bytes_ += bytes;
  started_at_.push_back(executor_.Uptime());
  log_.Append(std::move(frames), executor_, [=, this](const auto& positions) {
    unsynced_bytes_ -= bytes;
    started_at_.pop_front();
    OnSynced(first, write, positions);
  });
}

void TailWriter::OnSynced(uint64_t first, uint64_t write,
                          const std::vector<LogPosition>& positions) {
  uint64_t synced = 0;
  // The originals of some copies may have been applied and dropped since.
  for (uint64_t index = std::max(first, tail_.base() + 1); index < first + positions.size();
       ++index) {
    if (index > tail_.last() || tail_.At(index).write != write) break;  // A leader replaced it.
    RaftLog::Entry& entry = tail_.At(synced = index);
    entry.logged_at = entry.payload_at = positions[index - first];
  }
  if (synced > 0) listener_(synced);
}

absl::Duration TailWriter::OldestWriteAge() const {
  return started_at_.empty() ? absl::ZeroDuration() : executor_.Uptime() - started_at_.front();
}

}  // namespace tidings
