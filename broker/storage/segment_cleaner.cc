#include "broker/storage/segment_cleaner.h"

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
  return absl::OkStatus();
}

absl::Status SegmentCleaner::CheckNoneMissing() const {
  for (const auto& [segment, bytes] : index_.live_bytes()) {
    if (!on_disk_.contains(segment)) return segments_.Damaged(segment, "is missing");
  }
  return absl::OkStatus();
}

absl::Status SegmentCleaner::Clean(LogPosition replay_start) {
  replay_start_ = replay_start;
  while (next_segment_ < replay_start.segment) on_disk_.insert(next_segment_++);
  RETURN_IF_ERROR(DeleteEmpty());
  const std::optional<uint64_t> segment = moving_ ? std::nullopt : ChooseSparse();
  return segment ? StartMove(*segment) : absl::OkStatus();
}

absl::Status SegmentCleaner::DeleteEmpty() {
  const uint64_t end = std::min(replay_start_.segment, writer_.FirstUnindexedSegment());
  for (auto it = on_disk_.begin(); it != on_disk_.end() && *it < end;) {
    if (index_.live_bytes().contains(*it)) {
      ++it;
      continue;
    }
    if (absl::Status status = segments_.Delete(*it); !status.ok() && !absl::IsNotFound(status)) {
      return status;
    }
    sizes_.erase(*it);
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
    if (bytes >= SizeOf(segment) / 2) continue;
    if (unreadable_.contains(segment) && unreadable_.at(segment) == bytes) continue;
    Sparse& seen = sparse_.try_emplace(segment, Sparse{bytes, now, now}).first->second;
    if (std::exchange(seen.live_bytes, bytes) != bytes) seen.unchanged_since = now;
    const bool due =
        now - seen.unchanged_since >= kWaitIfUnchanged || now - seen.since >= kLongestWait;
    if (due && (!sparsest || bytes < sparse_.at(*sparsest).live_bytes)) sparsest = segment;
  }
  return sparsest;
}

uint64_t SegmentCleaner::SizeOf(uint64_t segment) {
  const auto [size, is_new] = sizes_.try_emplace(segment);
  if (is_new) size->second = segments_.SizeOf(segment).value_or(segments_.target_bytes);
  return size->second;
}

absl::Status SegmentCleaner::StartMove(uint64_t segment) {
  sparse_.at(segment).since = -absl::InfiniteDuration();  // Its next step does not wait.
  ASSIGN_OR_RETURN(const auto entries, index_.InSegment({segment, 0}, kStepBytes));
  SegmentReader reader(segments_);
  std::vector<RecordWriter::Copy> copies;
  for (const auto& [partition, record] : entries) {
    absl::StatusOr<Payload> payload = reader.ReadPayload(PositionOf(record), record.length());
    if (!payload.ok()) {
      mend_(partition, record.first_offset(), [](const absl::Status&) {});
      unreadable_[segment] = index_.live_bytes().at(segment);
      return absl::OkStatus();
    }
    copies.push_back({partition, record, *std::move(payload)});
  }
  moving_ = true;
  writer_.Write(std::move(copies), RecordWriter::Mode::kOnlyReplace, [this] {
    moving_ = false;
    if (const absl::Status status = Clean(replay_start_); !status.ok()) on_failure_(status);
  });
  return absl::OkStatus();
}

}  // namespace tidings
