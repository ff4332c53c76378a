#include "broker/storage/record_writer.h"

#include <limits>
#include <utility>

#include "common/status_macros.h"

namespace tidings {

void RecordWriter::Write(std::vector<Copy> copies, Mode mode, Task done) {
  std::vector<Frame> frames;
  frames.reserve(copies.size());
  for (const Copy& copy : copies) {
    frames.push_back(
        {.kind = FrameKind::kMovedRecord, .group = copy.partition.shard, .payload = copy.payload});
  }
  const auto unindexed = unindexed_.insert(log_.synced_end().segment);
  log_.Append(std::move(frames), executor_,
              [this, mode, unindexed, copies = std::move(copies),
               done = std::move(done)](const auto& positions) mutable {
                const absl::Status status = Index(copies, mode, positions);
                if (!status.ok()) return on_failure_(status);
                unindexed_.erase(unindexed);
                done();
              });
}

uint64_t RecordWriter::FirstUnindexedSegment() const {
  return unindexed_.empty() ? std::numeric_limits<uint64_t>::max() : *unindexed_.begin();
}

absl::Status RecordWriter::Index(std::vector<Copy>& copies, Mode mode,
                                 const std::vector<LogPosition>& positions) {
  Batch batch;
  for (size_t i = 0; i < copies.size(); ++i) {
    auto& [partition, record, payload] = copies[i];
    ASSIGN_OR_RETURN(const std::optional<stored::Record> held, index_.Find(partition, record));
    if (held.has_value() != (mode == Mode::kOnlyReplace)) continue;
    if (held) index_.Remove(partition, *held, batch);
    record.set_segment(positions[i].segment);
    record.set_position(positions[i].position);
    record.set_length(payload->size());
    index_.Add(partition, record, batch);
  }
  return index_.Write(batch);
}

}  // namespace tidings
