#include "broker/storage/segment_cleaner.h"

#include "common/log.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

// A segment that subscribers are working through soon empties by itself, so it gets some time.
constexpr absl::Duration kWaitIfUnchanged = absl::Milliseconds(500);
constexpr absl::Duration kLongestWait = absl::Seconds(10);

// Publishes wait behind one step of a move.
constexpr size_t kStepBytes = 2 << 20;

}  // namespace

absl::Status SegmentCleaner::Load() {
  ASSIGN_OR_RETURN(const std::vector<uint64_t> present, segments_.List());
  on_disk_.insert(present.begin(), present.end());
  if (!present.empty()) next_segment_ = present.back() + 1;
  for (const auto& [segment, bytes] : index_.live_bytes()) {
    if (!on_disk_.contains(segment)) return segments_.Damaged(segment, "is missing");
  }
  return absl::OkStatus();
}

absl::Status SegmentCleaner::Clean(LogPosition replay_start) {
  replay_start_ = replay_start;
  // The copies of a move are in no index yet, so their segment could look empty.
  if (moving_) return absl::OkStatus();
  while (next_segment_ < replay_start.segment) on_disk_.insert(next_segment_++);
  RETURN_IF_ERROR(DeleteEmpty());
  const std::optional<uint64_t> segment = ChooseSparse();
  return segment ? StartMove(*segment) : absl::OkStatus();
}

absl::Status SegmentCleaner::DeleteEmpty() {
  for (auto it = on_disk_.begin(); it != on_disk_.end() && *it < replay_start_.segment;) {
    if (index_.live_bytes().contains(*it)) {
      ++it;
      continue;
    }
    RETURN_IF_ERROR(segments_.Delete(*it));
    sparse_.erase(*it);
    unreadable_.erase(*it);
    it = on_disk_.erase(it);
  }
  return absl::OkStatus();
}

std::optional<uint64_t> SegmentCleaner::ChooseSparse() {
  const absl::Duration now = executor_.Uptime();
  std::optional<uint64_t> sparsest;
  for (const auto& [segment, bytes] : index_.live_bytes()) {
    if (segment >= replay_start_.segment) break;
    if (bytes >= segments_.target_bytes / 2 || unreadable_.contains(segment)) continue;
    Sparse& seen = sparse_.try_emplace(segment, Sparse{bytes, now, now}).first->second;
    if (std::exchange(seen.live_bytes, bytes) != bytes) seen.unchanged_since = now;
    const bool due =
        now - seen.unchanged_since >= kWaitIfUnchanged || now - seen.since >= kLongestWait;
    if (due && (!sparsest || bytes < sparse_.at(*sparsest).live_bytes)) sparsest = segment;
  }
  return sparsest;
}

absl::Status SegmentCleaner::StartMove(uint64_t segment) {
  sparse_.at(segment).since = -absl::InfiniteDuration();  // Its next step does not wait.
  ASSIGN_OR_RETURN(std::vector<RecordIndex::Entry> entries, index_.InSegment(segment, kStepBytes));
  SegmentReader reader(segments_);
  std::vector<Frame> frames;
  for (const auto& [partition, record] : entries) {
    absl::StatusOr<Payload> payload = reader.ReadPayload(PositionOf(record), record.length());
    if (!payload.ok()) {
      LogError("cannot rewrite a segment", {{"error", payload.status().message()}});
      unreadable_.insert(segment);
      return absl::OkStatus();
    }
    frames.push_back({.kind = FrameKind::kMovedRecord,
                      .group = partition.shard,
                      .payload = *std::move(payload)});
  }
  moving_ = true;
  log_.Append(std::move(frames), executor_,
              [this, entries = std::move(entries)](const auto& positions) mutable {
                const absl::Status status = FinishMove(std::move(entries), positions);
                if (!status.ok()) on_failure_(status);
              });
  return absl::OkStatus();
}

absl::Status SegmentCleaner::FinishMove(std::vector<RecordIndex::Entry> entries,
                                        const std::vector<LogPosition>& positions) {
  Batch batch;
  for (size_t i = 0; i < entries.size(); ++i) {
    auto& [partition, record] = entries[i];
    ASSIGN_OR_RETURN(const bool still_needed, index_.Holds(partition, record));
    if (!still_needed) continue;
    index_.Remove(partition, record, batch);
    record.set_segment(positions[i].segment);
    record.set_position(positions[i].position);
    index_.Add(partition, record, batch);
  }
  RETURN_IF_ERROR(index_.Write(batch));
  moving_ = false;
  return Clean(replay_start_);
}

}  // namespace tidings
