#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "broker/storage/disk.h"
#include "broker/storage/frame.h"

namespace rocksdb {
class RandomAccessFile;
}  // namespace rocksdb

namespace tidings {

// The folder of numbered files that make up the log. The last is a spare: it holds nothing yet,
// and shows that no segment after it has been lost.
struct Segments {
  Disk* disk = nullptr;
  std::string folder;
  uint64_t salt = 0;

  // The size of a new segment, unless its first frame needs more or it would eat into the reserve.
  uint32_t target_bytes = 0;
  uint64_t reserve_bytes = 0;

  std::string PathOf(uint64_t segment) const;

  // In order.
  absl::StatusOr<std::vector<uint64_t>> List() const;
  absl::StatusOr<uint64_t> SizeOf(uint64_t segment) const;
  absl::Status Delete(uint64_t segment) const;

  // DATA_LOSS, with the file's name.
  absl::Status Damaged(uint64_t segment, absl::string_view how) const;
};

// Reads from segments, and keeps the last one open. Not thread-safe.
class SegmentReader {
 public:
  explicit SegmentReader(const Segments& segments);
  ~SegmentReader();

  // Fewer than `length` bytes only where the file ends. A missing or unreadable file is DATA_LOSS.
  absl::StatusOr<std::string> ReadBytes(LogPosition at, size_t length);

  // The payload of the frame at `at`, or DATA_LOSS if it is not what was written, or if
  // `length` is 0.
  absl::StatusOr<Payload> ReadPayload(LogPosition at, uint32_t length);

 private:
  const Segments& segments_;
  uint64_t open_segment_ = 0;
  std::unique_ptr<rocksdb::RandomAccessFile> file_;
};

}  // namespace tidings
