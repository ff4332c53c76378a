#include "broker/storage/log_recovery.h"

#include <rocksdb/env.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

// The parts of an unsynced write reach the disk in any order, so a sound frame after a bad one
// proves nothing by itself. One that was written after `bad` had been synced does.
bool WasSynced(absl::string_view rest, uint64_t salt, LogPosition bad) {
  for (LogPosition at = bad; !rest.empty(); rest.remove_prefix(1), ++at.position) {
    const std::optional<FrameHeader> header = FrameHeader::Parse(rest, salt, at);
    if (header && header->synced_length > bad.position) return true;
  }
  return false;
}

// Adds a segment's frames, from `at` to the first that is not sound, and returns that position.
absl::StatusOr<LogPosition> ReadSegment(const Segments& segments, LogPosition at,
                                        RecoveredLog& log) {
  uint64_t size = 0;
  RETURN_IF_ERROR(FromDisk(segments.disk->GetFileSize(segments.PathOf(at.segment), &size)));
  if (size < at.position) return segments.Damaged(at.segment, "has been cut short");
  ASSIGN_OR_RETURN(const std::string bytes,
                   SegmentReader(segments).ReadBytes(at, size - at.position));

  absl::string_view rest = bytes;
  while (const std::optional<FrameHeader> header = FrameHeader::Parse(rest, segments.salt, at)) {
    const absl::string_view payload = rest.substr(sizeof(FrameHeader), header->length);
    if (!header->Matches(payload)) break;
    if (header->kind == FrameKind::kSegmentStart && header->index != log.end.position) {
      return segments.Damaged(log.end.segment,
                              absl::StrCat("is damaged or cut short at byte ", log.end.position));
    }
    if (header->kind == FrameKind::kVote || header->kind == FrameKind::kEntry) {
      log.frames.push_back({{header->kind, header->group, header->term, header->index,
                             std::make_shared<const std::string>(payload)},
                            at});
    }
    rest.remove_prefix(sizeof(FrameHeader) + payload.size());
    at.position += sizeof(FrameHeader) + payload.size();
  }
  if (WasSynced(rest, segments.salt, at)) {
    return segments.Damaged(at.segment, absl::StrCat("is damaged at byte ", at.position));
  }
  return at;
}

// A process that was killed can leave its last write in the page cache only.
absl::Status SyncSegment(const Segments& segments, uint64_t segment) {
  std::unique_ptr<rocksdb::WritableFile> file;
  RETURN_IF_ERROR(FromDisk(segments.disk->ReopenWritableFile(segments.PathOf(segment), &file, {})));
  RETURN_IF_ERROR(FromDisk(file->Sync()));
  return FromDisk(file->Close());
}

}  // namespace

absl::StatusOr<RecoveredLog> RecoverLog(const Segments& segments, LogPosition start) {
  ASSIGN_OR_RETURN(const std::vector<uint64_t> present, segments.List());
  const uint64_t last = std::max(start.segment, present.empty() ? 0 : present.back());

  RecoveredLog log;
  for (uint64_t segment = std::max<uint64_t>(start.segment, 1); segment <= last; ++segment) {
    if (!std::binary_search(present.begin(), present.end(), segment)) {
      return segments.Damaged(segment, "is missing");
    }
    const LogPosition from = segment == start.segment ? start : LogPosition{segment, 0};
    ASSIGN_OR_RETURN(const LogPosition end, ReadSegment(segments, from, log));
    if (end.position > 0) {
      log.end = end;
    } else if (segment != last) {
      return segments.Damaged(segment, "is damaged at byte 0");
    }
    // Otherwise the crash came while the segment was being started, and it will be started again.
  }
  if (log.end.segment > 0) RETURN_IF_ERROR(SyncSegment(segments, log.end.segment));
  return log;
}

}  // namespace tidings
