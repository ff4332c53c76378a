#include "broker/storage/log_recovery.h"

#include <rocksdb/env.h>

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr uint32_t kHeaderBytes = sizeof(FrameHeader);
constexpr uint32_t kZeroScanBytes = 64 << 10;

bool IsAllZeros(absl::string_view bytes) {
  return bytes.empty() ||
         (bytes[0] == '\0' && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

// The part of a segment from `from` on, in memory.
struct Stretch {
  LogPosition from;
  std::string bytes;

  uint32_t end() const { return from.position + bytes.size(); }
  absl::string_view At(uint32_t position) const {
    return absl::ClippedSubstr(bytes, position - from.position);
  }
};

class Recovery {
 public:
  explicit Recovery(const Segments& segments) : segments_(segments), reader_(segments) {}

  absl::StatusOr<RecoveredLog> Run(LogPosition start) && {
    ASSIGN_OR_RETURN(const std::vector<uint64_t> present, segments_.List());
    const uint64_t first = std::max<uint64_t>(start.segment, 1);
    const uint64_t spare = std::max(start.segment + 1, present.empty() ? 0 : present.back());
    for (uint64_t segment = first; segment <= spare; ++segment) {
      if (!std::ranges::binary_search(present, segment)) {
        return segments_.Damaged(segment, "is missing");
      }
    }
    RETURN_IF_ERROR(CheckSpare(spare));
    for (uint64_t segment = first; segment < spare; ++segment) {
      const LogPosition from = segment == start.segment ? start : LogPosition{segment, 0};
      RETURN_IF_ERROR(segment + 1 < spare ? ReadClosed(from) : ReadLast(from));
    }
    return std::move(log_);
  }

 private:
  // A crash can leave any part of a start frame in the spare, which is then started again.
  absl::Status CheckSpare(uint64_t spare) {
    ASSIGN_OR_RETURN(const uint64_t size, segments_.SizeOf(spare));
    ASSIGN_OR_RETURN(Stretch stretch, ReadWritten({spare, 0}, size));
    if (SyncedLength(stretch) == 0) return absl::OkStatus();
    return segments_.Damaged(spare + 1, "is missing");
  }

  // The next segment says where this one ends, so what was once left out as torn stays out.
  absl::Status ReadClosed(LogPosition from) {
    RETURN_IF_ERROR(ReadStartFrame(from.segment).status());
    ASSIGN_OR_RETURN(const FrameHeader next, ReadStartFrame(from.segment + 1));
    if (next.index < from.position) return DamagedAt(from);
    ASSIGN_OR_RETURN(std::string bytes, reader_.ReadBytes(from, next.index - from.position));
    return AddFrames({from, std::move(bytes)}, next.index);
  }

  absl::Status ReadLast(LogPosition from) {
    RETURN_IF_ERROR(SyncAndDropCache(from.segment));
    ASSIGN_OR_RETURN(const FrameHeader start, ReadStartFrame(from.segment));
    ASSIGN_OR_RETURN(Stretch stretch, ReadWritten(from, start.term));
    const uint32_t synced_length = SyncedLength(stretch);
    return AddFrames(stretch, synced_length);
  }

  // A process that was killed can leave its last write in the page cache only. And after a failed
  // sync, the cache can hold what no later sync will write.
  absl::Status SyncAndDropCache(uint64_t segment) const {
    std::unique_ptr<rocksdb::WritableFile> file;
    RETURN_IF_ERROR(
        FromDisk(segments_.disk->ReopenWritableFile(segments_.PathOf(segment), &file, {})));
    RETURN_IF_ERROR(FromDisk(file->Sync()));
    RETURN_IF_ERROR(FromDisk(file->InvalidateCache(0, 0)));
    return FromDisk(file->Close());
  }

  // Also checks that the file has the size that the frame records.
  absl::StatusOr<FrameHeader> ReadStartFrame(uint64_t segment) {
    const LogPosition at{segment, 0};
    ASSIGN_OR_RETURN(const std::string bytes, reader_.ReadBytes(at, kHeaderBytes));
    ASSIGN_OR_RETURN(const uint64_t size, segments_.SizeOf(segment));
    const std::optional<FrameHeader> header = FrameHeader::Parse(bytes, segments_.salt, at);
    if (size < (header ? header->term : kHeaderBytes)) {
      return segments_.Damaged(segment, "has been cut short");
    }
    if (!header) return DamagedAt(at);
    return *header;
  }

  // Leaves out most of the zeros that the file ends with, but no part of a header.
  absl::StatusOr<Stretch> ReadWritten(LogPosition from, uint32_t size) {
    if (size < from.position) return DamagedAt(from);
    uint32_t end = size;
    while (end > from.position) {
      const uint32_t length = std::min(end - from.position, kZeroScanBytes);
      ASSIGN_OR_RETURN(const std::string block,
                       reader_.ReadBytes({from.segment, end - length}, length));
      if (!IsAllZeros(block)) break;
      end -= length;
    }
    end = std::min(size, end + kHeaderBytes);
    ASSIGN_OR_RETURN(std::string bytes, reader_.ReadBytes(from, end - from.position));
    return Stretch{from, std::move(bytes)};
  }

  // The most that any sound header says had been synced. The parts of an unsynced write reach the
  // disk in any order, so a sound frame after a bad one proves nothing by itself. Gives `stretch`
  // back the zeros that its last payload ends with.
  uint32_t SyncedLength(Stretch& stretch) const {
    const size_t written = stretch.bytes.find_last_not_of('\0') + 1;
    uint32_t synced_length = 0;
    LogPosition at = stretch.from;
    while (at.position < stretch.from.position + written) {
      const auto header = FrameHeader::Parse(stretch.At(at.position), segments_.salt, at);
      if (header) synced_length = std::max(synced_length, header->synced_length);
      at.position += header ? kHeaderBytes + header->length : 1;
    }
    if (at.position > stretch.end()) stretch.bytes.resize(at.position - stretch.from.position);
    return synced_length;
  }

  // A bad frame before `synced_length` is damage. After it, it is where a crash tore the log.
  absl::Status AddFrames(const Stretch& stretch, uint32_t synced_length) {
    LogPosition at = stretch.from;
    while (const auto header = FrameHeader::Parse(stretch.At(at.position), segments_.salt, at)) {
      const absl::string_view payload =
          stretch.At(at.position + kHeaderBytes).substr(0, header->length);
      const bool sound = header->Matches(payload);
      if (!sound && (at.position >= synced_length || !PeersCanMend(header->kind))) break;
      if (IsReplayed(header->kind)) {
        log_.frames.push_back({{header->kind, header->group, header->term, header->index,
                                sound ? std::make_shared<const std::string>(payload) : nullptr},
                               at});
      }
      at.position += kHeaderBytes + header->length;
    }
    if (at.position < synced_length) return DamagedAt(at);
    log_.end = at;
    return absl::OkStatus();
  }

  static bool PeersCanMend(FrameKind kind) {
    using enum FrameKind;
    return kind == kEntry || kind == kEntryCopy || kind == kMovedRecord;
  }

  static bool IsReplayed(FrameKind kind) {
    using enum FrameKind;
    return kind != kSegmentStart && kind != kSeal && kind != kMovedRecord;
  }

  absl::Status DamagedAt(LogPosition at) const {
    return segments_.Damaged(at.segment, absl::StrCat("is damaged at byte ", at.position));
  }

  const Segments& segments_;
  SegmentReader reader_;
  RecoveredLog log_;
};

}  // namespace

absl::StatusOr<RecoveredLog> RecoverLog(const Segments& segments, LogPosition start) {
  return Recovery(segments).Run(start);
}

}  // namespace tidings
