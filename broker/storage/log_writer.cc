#include "broker/storage/log_writer.h"

#include <rocksdb/env.h>

#include "common/status_macros.h"

namespace tidings {
namespace {

// Copying a smaller payload costs less than a system call of its own.
constexpr size_t kDirectWriteBytes = 32 << 10;

// Keeps the first request of a long queue from waiting for the last.
constexpr size_t kSyncBytes = 8 << 20;

}  // namespace

LogWriter::LogWriter(const Segments& segments, Executor& executor, DiskFailureHandler on_failure)
    : segments_(segments), executor_(executor), on_failure_(std::move(on_failure)) {}

LogWriter::~LogWriter() = default;

absl::Status LogWriter::Open(LogPosition end) {
  end_ = end;
  RETURN_IF_ERROR(StartSegment());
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
  synced_end_ = end_;
  writing_ = !queue_.empty();
  if (writing_) executor_.Post([this] { WriteQueued(); });
}

std::vector<LogWriter::Request> LogWriter::TakeQueued() {
  std::vector<Request> requests;
  std::lock_guard lock(mutex_);
  for (size_t bytes = 0; bytes < kSyncBytes && !queue_.empty(); queue_.pop_front()) {
    for (const Frame& frame : queue_.front().frames) {
      if (frame.payload) bytes += frame.payload->size();
    }
    requests.push_back(std::move(queue_.front()));
  }
  return requests;
}

absl::Status LogWriter::WriteAndSync(std::vector<Request>& requests) {
  if (end_.position >= segments_.target_bytes) RETURN_IF_ERROR(StartSegment());
  for (Request& request : requests) {
    request.positions.reserve(request.frames.size());
    for (const Frame& frame : request.frames) {
      request.positions.push_back(end_);
      RETURN_IF_ERROR(Write(frame));
    }
  }
  return Sync();
}

absl::Status LogWriter::StartSegment() {
  if (file_) RETURN_IF_ERROR(FromDisk(file_->Close()));
  const uint32_t previous_length = end_.position;
  end_ = {.segment = end_.segment + 1, .position = 0};
  synced_length_ = 0;
  RETURN_IF_ERROR(
      FromDisk(segments_.disk->NewWritableFile(segments_.PathOf(end_.segment), &file_, {})));
  // Reserving the space only makes syncs cheaper, so a file system that cannot is no obstacle.
  file_->Allocate(0, segments_.target_bytes).PermitUncheckedError();
  RETURN_IF_ERROR(Write({.kind = FrameKind::kSegmentStart, .index = previous_length}));
  RETURN_IF_ERROR(Sync());
  return SyncFolder(*segments_.disk, segments_.folder);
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

}  // namespace tidings
