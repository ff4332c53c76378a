#include "broker/storage/segments.h"

#include <rocksdb/env.h>

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/check.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr absl::string_view kSuffix = ".segment";

}  // namespace

std::string Segments::PathOf(uint64_t segment) const {
  return absl::StrCat(folder, "/", absl::Dec(segment, absl::kZeroPad12), kSuffix);
}

absl::StatusOr<std::vector<uint64_t>> Segments::List() const {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFolder(*disk, folder));
  std::vector<uint64_t> found;
  for (absl::string_view name : names) {
    uint64_t segment = 0;
    if (absl::ConsumeSuffix(&name, kSuffix) && absl::SimpleAtoi(name, &segment)) {
      found.push_back(segment);
    }
  }
  std::sort(found.begin(), found.end());
  return found;
}

absl::StatusOr<uint64_t> Segments::SizeOf(uint64_t segment) const {
  uint64_t size = 0;
  const absl::Status status = FromDisk(disk->GetFileSize(PathOf(segment), &size));
  if (absl::IsNotFound(status)) return Damaged(segment, "is missing");
  RETURN_IF_ERROR(status);
  return size;
}

absl::Status Segments::Delete(uint64_t segment) const {
  return FromDisk(disk->DeleteFile(PathOf(segment)));
}

absl::Status Segments::Damaged(uint64_t segment, absl::string_view how) const {
  return absl::DataLossError(absl::StrCat(PathOf(segment), " ", how));
}

SegmentReader::SegmentReader(const Segments& segments) : segments_(segments) {}
SegmentReader::~SegmentReader() = default;

absl::StatusOr<std::string> SegmentReader::ReadBytes(LogPosition at, size_t length) {
  if (length == 0) return "";  // RocksDB reports a read of nothing as an error.
  if (!file_ || open_segment_ != at.segment) {
    file_.reset();
    const absl::Status opened =
        FromDisk(segments_.disk->NewRandomAccessFile(segments_.PathOf(at.segment), &file_, {}));
    if (absl::IsNotFound(opened)) return segments_.Damaged(at.segment, "is missing");
    RETURN_IF_ERROR(opened);
    open_segment_ = at.segment;
  }
  std::string bytes(length, '\0');
  rocksdb::Slice read;
  const rocksdb::Status status = file_->Read(at.position, length, &read, bytes.data());
  if (!status.ok()) {
    return segments_.Damaged(at.segment, absl::StrCat("cannot be read: ", status.ToString()));
  }
  CHECK(read.empty() || read.data() == bytes.data());
  bytes.resize(read.size());
  return bytes;
}

absl::StatusOr<Payload> SegmentReader::ReadPayload(LogPosition at, uint32_t length) {
  if (length == 0) {
    return segments_.Damaged(at.segment, absl::StrCat("has no payload at byte ", at.position));
  }
  ASSIGN_OR_RETURN(std::string bytes, ReadBytes(at, sizeof(FrameHeader) + length));
  const std::optional<FrameHeader> header = FrameHeader::Parse(bytes, segments_.salt, at);
  bytes.erase(0, sizeof(FrameHeader));
  if (!header || !header->Matches(bytes)) {
    return segments_.Damaged(at.segment, absl::StrCat("is damaged at byte ", at.position));
  }
  return std::make_shared<const std::string>(std::move(bytes));
}

}  // namespace tidings
