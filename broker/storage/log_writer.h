#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "broker/runtime/executor.h"
#include "broker/storage/frame.h"
#include "broker/storage/segments.h"

namespace rocksdb {
class WritableFile;
}  // namespace rocksdb

namespace tidings {

// Told that the disk has failed. After a failed sync nobody knows what the disk holds, so the only
// safe way on is a restart, which reads it.
using DiskFailureHandler = std::function<void(const absl::Status&)>;

// Appends the frames of all groups to one log. Whatever arrives during a sync shares the next one.
// Thread-safe.
class LogWriter {
 public:
  using Synced = absl::AnyInvocable<void(std::vector<LogPosition>)>;

  // `executor` may block on the disk.
  LogWriter(const Segments& segments, Executor& executor, DiskFailureHandler on_failure);
  ~LogWriter();

  // Starts the segment after the one in which the log ends. Call it first.
  absl::Status Open(LogPosition end);

  // Posts `synced` to `reply_to` once the frames are durable, in the order of these calls. After a
  // failure it never does.
  void Append(std::vector<Frame> frames, Executor& reply_to, Synced synced);

  // Every Append before this position has had its reply posted. Only an Append moves it.
  LogPosition synced_end() const;

 private:
  struct Request {
    std::vector<Frame> frames;
    Executor* reply_to;
    Synced synced;
    std::vector<LogPosition> positions{};
  };

  void WriteQueued();
  std::vector<Request> TakeQueued();
  absl::Status WriteAndSync(std::vector<Request>& requests);
  absl::Status StartSegment(size_t first_payload_bytes);
  absl::Status SizeFile(uint32_t least_bytes);
  absl::Status Write(const Frame& frame);
  absl::Status Flush();
  absl::Status Sync();
  absl::Status SyncAndSeal();

  const Segments& segments_;
  Executor& executor_;
  const DiskFailureHandler on_failure_;

  // Owned by the executor.
  std::unique_ptr<rocksdb::WritableFile> file_;
  LogPosition end_;
  uint32_t file_bytes_ = 0;
  uint32_t synced_length_ = 0;
  std::string buffer_;

  mutable std::mutex mutex_;  // Guards all below.
  std::deque<Request> queue_;
  bool writing_ = false;
  LogPosition synced_end_;
};

}  // namespace tidings
