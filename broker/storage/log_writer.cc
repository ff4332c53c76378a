#include "broker/storage/log_writer.h"

#include <rocksdb/env.h>

#include <algorithm>

#include "common/status_macros.h"

namespace tidings {
namespace {

// Copying a smaller payload costs less than a system call of its own.
constexpr size_t kDirectWriteBytes = 32 << 10;

// Keeps the first request of a long queue from waiting for the last.
constexpr size_t kSyncBytes = 8 << 20;

// The size of a segment on a disk that is short of space.
constexpr uint32_t kSmallSegmentBytes = 1 << 20;

size_t PayloadBytes(const Frame& frame) { return frame.payload ? frame.payload->size() : 0; }

}  // namespace

LogWriter::LogWriter(const Segments& segments, Executor& executor, DiskFailureHandler on_failure)
    : segments_(segments), executor_(executor), on_failure_(std::move(on_failure)) {}

LogWriter::~LogWriter() = default;

absl::Status LogWriter::Open(LogPosition end) {
  end_ = end;
  synced_length_ = end.position;
  // A process that was killed can have left the spare's name unsynced.
  RETURN_IF_ERROR(SyncFolder(*segments_.disk, segments_.folder));
  RETURN_IF_ERROR(StartSegment(0));
  RETURN_IF_ERROR(Sync());
  std::lock_guard lock(mutex_);
  synced_end_ = end_;
  return absl::OkStatus();
}

void LogWriter::Append(std::vector<Frame> frames, Executor& reply_to, Synced synced) {
  {
    std::lock_guard lock(mutex_);
    queue_.push_back({std::move(frames), &reply_to, std::move(synced)});
    if (std::exchange(writing_, true)) return;
  }
  executor_.Post([this] { WriteQueued(); });
}

LogPosition LogWriter::synced_end() const {
  std::lock_guard lock(mutex_);
  return synced_end_;
}

void LogWriter::WriteQueued() {
  std::vector<Request> requests = TakeQueued();
  if (const absl::Status status = WriteAndSync(requests); !status.ok()) {
    on_failure_(status);
    return;  // With `writing_` still set, nothing is written again.
  }
  for (Request& request : requests) {
    request.reply_to->Post(
        [synced = std::move(request.synced), positions = std::move(request.positions)]() mutable {
          synced(std::move(positions));
        });
  }
  std::lock_guard lock(mutex_);
  synced_end_ = {end_.segment, synced_length_};  // The seal after it may not survive.
  writing_ = !queue_.empty();
  if (writing_) executor_.Post([this] { WriteQueued(); });
}

std::vector<LogWriter::Request> LogWriter::TakeQueued() {
  std::vector<Request> requests;
  std::lock_guard lock(mutex_);
  for (size_t bytes = 0; bytes < kSyncBytes && !queue_.empty(); queue_.pop_front()) {
    for (const Frame& frame : queue_.front().frames) bytes += PayloadBytes(frame);
    requests.push_back(std::move(queue_.front()));
  }
  return requests;
}

absl::Status LogWriter::WriteAndSync(std::vector<Request>& requests) {
  const LogPosition start = end_;
  for (Request& request : requests) {
    request.positions.reserve(request.frames.size());
    for (const Frame& frame : request.frames) {
      const size_t with_seal = 2 * sizeof(FrameHeader) + PayloadBytes(frame);
      if (end_.position + with_seal > file_bytes_) {
        if (end_ != start) RETURN_IF_ERROR(Sync());
        RETURN_IF_ERROR(StartSegment(PayloadBytes(frame)));
      }
      request.positions.push_back(end_);
      RETURN_IF_ERROR(Write(frame));
    }
  }
  return end_ == start ? absl::OkStatus() : SyncAndSeal();
}

// Recovery relies on this order: a file with a successor has a sound start frame and its full size,
// and a file with a second frame has a successor.
absl::Status LogWriter::StartSegment(size_t first_payload_bytes) {
  Disk& disk = *segments_.disk;
  if (file_) RETURN_IF_ERROR(FromDisk(file_->Close()));
  const uint32_t previous_length = std::exchange(synced_length_, 0);
  end_ = {.segment = end_.segment + 1, .position = 0};
  RETURN_IF_ERROR(FromDisk(disk.NewWritableFile(segments_.PathOf(end_.segment), &file_, {})));
  // The start frame, a seal, the first frame and its seal.
  RETURN_IF_ERROR(SizeFile(4 * sizeof(FrameHeader) + first_payload_bytes));
  RETURN_IF_ERROR(
      Write({.kind = FrameKind::kSegmentStart, .term = file_bytes_, .index = previous_length}));
  RETURN_IF_ERROR(Sync());

  RETURN_IF_ERROR(CreateEmptyFile(disk, segments_.PathOf(end_.segment + 1)));
  RETURN_IF_ERROR(SyncFolder(disk, segments_.folder));
  return Write({.kind = FrameKind::kSeal});
}

absl::Status LogWriter::SizeFile(uint32_t least_bytes) {
  uint64_t free_bytes = 0;
  RETURN_IF_ERROR(FromDisk(segments_.disk->GetFreeSpace(segments_.folder, &free_bytes)));
  const uint32_t small = std::min(segments_.target_bytes, kSmallSegmentBytes);
  const bool short_of_space = free_bytes < segments_.reserve_bytes + segments_.target_bytes;
  file_bytes_ = std::max(least_bytes, short_of_space ? small : segments_.target_bytes);
  // Reserving the space only makes syncs cheaper, so a file system that cannot is no obstacle.
  if (file_->Allocate(0, file_bytes_).IsNoSpace()) {
    RETURN_IF_ERROR(FromDisk(file_->Truncate(0)));  // Gives back the part that it got.
    file_bytes_ = std::max(least_bytes, small);
  }
  return FromDisk(file_->Truncate(file_bytes_));
}

absl::Status LogWriter::Write(const Frame& frame) {
  const FrameHeader header = FrameHeader::For(frame, segments_.salt, end_, synced_length_);
  end_.position += sizeof header + header.length;
  buffer_.append(header.bytes().data(), header.bytes().size());
  if (header.length >= kDirectWriteBytes) {
    RETURN_IF_ERROR(Flush());
    return FromDisk(file_->Append(*frame.payload));
  }
  if (frame.payload) buffer_ += *frame.payload;
  return buffer_.size() < kSyncBytes ? absl::OkStatus() : Flush();
}

absl::Status LogWriter::Flush() {
  if (buffer_.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(FromDisk(file_->Append(buffer_)));
  buffer_.clear();
  return absl::OkStatus();
}

absl::Status LogWriter::Sync() {
  RETURN_IF_ERROR(Flush());
  RETURN_IF_ERROR(FromDisk(file_->Sync()));
  synced_length_ = end_.position;
  return absl::OkStatus();
}

// Without a seal, damage to the last write would pass for a write that a crash tore.
absl::Status LogWriter::SyncAndSeal() {
  RETURN_IF_ERROR(Sync());
  RETURN_IF_ERROR(Write({.kind = FrameKind::kSeal}));
  return Flush();
}

}  // namespace tidings
