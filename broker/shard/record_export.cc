#include "broker/shard/record_export.h"

#include "broker/storage/record_index.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

// Publishes wait behind one step, in the receiver's log and on the link.
constexpr size_t kStepBytes = 4 << 20;
constexpr int kStepRecords = 8192;

absl::Status CheckReplica(const Database& database, GroupId shard, uint64_t least_applied) {
  stored::GroupState state;
  RETURN_IF_ERROR(database.Get(Key(Table::kGroups, {Raw(shard)}), state).status());
  if (state.applied_index() >= least_applied) return absl::OkStatus();
  return absl::FailedPreconditionError("that broker's replica is gone or behind");
}

// False once the step is over.
absl::StatusOr<bool> AddRange(Volume& volume, PartitionKey partition, Offset from, Offset to,
                              wire::Records& records, Parcel& parcel, size_t& bytes) {
  RecordFinder finder(volume.database(), partition);
  SegmentReader reader(volume.segments());
  while (from < to) {
    if (bytes >= kStepBytes || records.records_size() >= kStepRecords) return false;
    ASSIGN_OR_RETURN(const stored::Record* row, finder.AtOrAfter(from));
    if (row == nullptr || row->first_offset() >= to) break;
    from = EndOf(*row);
    absl::StatusOr<Payload> payload = reader.ReadPayload(PositionOf(*row), row->length());
    if (!payload.ok()) {
      // The cleaner may have moved or dropped it since the look-up.
      RecordFinder again(volume.database(), partition);
      const absl::StatusOr<const stored::Record*> moved = again.At(row->first_offset());
      if (absl::IsNotFound(moved.status())) continue;
      RETURN_IF_ERROR(moved.status());
      payload = reader.ReadPayload(PositionOf(**moved), (*moved)->length());
    }
    wire::Records::Record& record =
        payload.ok() ? *records.add_records() : *records.mutable_damaged();
    record.set_topic(Raw(partition.topic));
    *record.mutable_row() = *row;
    if (!payload.ok()) return false;
    bytes += (*payload)->size();
    parcel.payloads.push_back(*std::move(payload));
  }
  return true;
}

}  // namespace

absl::StatusOr<Parcel> ExportRecords(Volume& volume, GroupId shard,
                                     const wire::RecordsRequest& request) {
  RETURN_IF_ERROR(CheckReplica(volume.database(), shard, request.least_applied()));
  wire::Records records;
  Parcel parcel;
  size_t bytes = 0;
  bool more = true;
  for (int i = 0; more && i < request.ranges_size(); ++i) {
    const wire::RecordsRequest::Range& range = request.ranges(i);
    ASSIGN_OR_RETURN(more, AddRange(volume, {shard, TopicId{range.topic()}}, range.from(),
                                    range.to(), records, parcel, bytes));
  }
  // It could have been dropped meanwhile, and its records with it.
  RETURN_IF_ERROR(CheckReplica(volume.database(), shard, request.least_applied()));
  records.set_complete(more);
  parcel.body = records.SerializeAsString();
  return parcel;
}

}  // namespace tidings
