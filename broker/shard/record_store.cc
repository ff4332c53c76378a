#include "broker/shard/record_store.h"

#include <algorithm>

#include "common/status_macros.h"

namespace tidings {
namespace {

using Rows = std::vector<stored::Record>;
using Records = std::vector<std::shared_ptr<const Record>>;

constexpr size_t kLoadBytes = 3 << 20;

// Chooses the rows for one load. find(offset) gives the row that holds the offset, or null.
template <typename Find>
Rows ChooseRows(Offset offset, const ReadAhead& ahead, int64_t messages, Find find) {
  Rows rows;
  for (size_t bytes = 0; messages > 0 && bytes < kLoadBytes;) {
    const stored::Record* row = find(offset);
    if (row == nullptr) break;
    rows.push_back(*row);
    messages -= static_cast<int64_t>(EndOf(*row) - offset);
    bytes += row->length();
    offset = ahead(EndOf(*row));
  }
  return rows;
}

absl::Span<const stored::Record> RowsFrom(absl::Span<const stored::Record> rows, Offset offset) {
  const auto row = std::partition_point(rows.begin(), rows.end(),
                                        [&](const auto& row) { return EndOf(row) <= offset; });
  if (row == rows.end() || row->first_offset() > offset) return {};
  return rows.subspan(row - rows.begin());
}

// Fails only if the first record cannot be read. The others were a guess.
absl::StatusOr<Records> ReadRecords(const Segments& segments, const Rows& rows) {
  SegmentReader reader(segments);
  Records records;
  for (const stored::Record& row : rows) {
    absl::StatusOr<Payload> payload = reader.ReadPayload(PositionOf(row), row.length());
    if (!payload.ok() && records.empty()) return payload.status();
    if (!payload.ok()) break;
    records.push_back(std::make_shared<const Record>(row, *std::move(payload)));
  }
  return records;
}

absl::StatusOr<Records> ReadIndexed(Volume& volume, PartitionKey partition, Offset offset,
                                    const ReadAhead& ahead, int64_t messages) {
  RecordFinder finder(volume.database(), partition);
  RETURN_IF_ERROR(finder.At(offset).status());
  return ReadRecords(volume.segments(), ChooseRows(offset, ahead, messages, [&](Offset wanted) {
                       return finder.At(wanted).value_or(nullptr);
                     }));
}

RecordStore::Stamp StampOf(const stored::Record& row) {
  return {row.first_offset(), EndOf(row), absl::FromUnixMicros(row.publish_micros())};
}

}  // namespace

void RecordStore::Add(TopicId topic, stored::Record row, Payload payload) {
  cache_.Add(topic, {std::make_shared<const Record>(row, std::move(payload))});
  unsaved_[topic].push_back(std::move(row));
}

void RecordStore::Load(TopicId topic, Offset offset, ReadAhead ahead, int64_t messages, Done done) {
  Read(topic, offset, ahead, messages,
       [=, this, done = std::move(done)](const absl::Status& read) mutable {
         if (!absl::IsDataLoss(read)) return done(read);
         copier_.Mend(topic, offset,
                      ReplyOn(loop_, [=, this, done = std::move(done)](auto mended) mutable {
                        if (!mended.ok()) return done(mended);
                        Read(topic, offset, ahead, messages, std::move(done));
                      }));
       });
}

void RecordStore::Read(TopicId topic, Offset offset, ReadAhead ahead, int64_t messages, Done done) {
  const absl::Span<const stored::Record> unsaved = FindUnsaved(topic, offset);
  Rows rows = ChooseRows(offset, ahead, messages,
                         [&](Offset wanted) { return RowsFrom(unsaved, wanted).data(); });
  reader_.Post([this, topic, offset, messages, ahead = std::move(ahead), rows = std::move(rows),
                done = std::move(done)]() mutable {
    const auto read_indexed = [&] {
      return ReadIndexed(volume_, {shard_, topic}, offset, ahead, messages);
    };
    absl::StatusOr<Records> records =
        rows.empty() ? read_indexed() : ReadRecords(volume_.segments(), rows);
    // The cleaner may have moved the record, and deleted its segment, since the look-up.
    if (!records.ok()) {
      absl::StatusOr<Records> moved = read_indexed();
      if (!absl::IsNotFound(moved.status())) records = std::move(moved);
    }
    loop_.Post([this, topic, records = std::move(records), done = std::move(done)]() mutable {
      if (records.ok()) cache_.Add(topic, *records);
      done(records.status());
    });
  });
}

void RecordStore::FindStamp(TopicId topic, Offset offset, Reply<Stamp> reply) {
  if (const auto record = cache_.Find(topic, offset)) {
    return reply(Stamp{record->first(), record->end(), record->publish_time()});
  }
  if (const auto rows = FindUnsaved(topic, offset); !rows.empty()) return reply(StampOf(rows[0]));
  reader_.Post([this, topic, offset, reply = std::move(reply)]() mutable {
    RecordFinder finder(volume_.database(), {shard_, topic});
    const absl::StatusOr<const stored::Record*> row = finder.At(offset);
    loop_.Post([stamp = row.ok() ? absl::StatusOr<Stamp>(StampOf(**row)) : row.status(),
                reply = std::move(reply)]() mutable { reply(stamp); });
  });
}

std::shared_ptr<const NewRecords> RecordStore::TakeUnsaved() {
  saving_ = std::make_shared<const NewRecords>(std::exchange(unsaved_, {}));
  return saving_;
}

absl::Span<const stored::Record> RecordStore::FindUnsaved(TopicId topic, Offset offset) const {
  for (const NewRecords* records : {&unsaved_, saving_.get()}) {
    if (records == nullptr || !records->contains(topic)) continue;
    if (const auto rows = RowsFrom(records->at(topic), offset); !rows.empty()) return rows;
  }
  return {};
}

}  // namespace tidings
