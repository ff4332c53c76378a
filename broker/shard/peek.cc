#include "broker/shard/peek.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace tidings {

void Peek(const Partitions& partitions, RecordStore& records, FeedKey key, Offset from,
          int64_t most, Reply<FetchResult> reply, FetchResult so_far) {
  const Cursor* cursor = FindCursor(partitions, key.topic, key.subscription);
  if (cursor == nullptr) return reply(absl::NotFoundError("the subscription has been deleted"));
  if (cursor->is_seeking()) return reply(absl::UnavailableError("the subscription is seeking"));
  const Partition& partition = partitions.at(key.topic);
  Leased& found = so_far.leased;
  found.partition = partition.state.number();
  found.first_message_id = partition.MessageId(0);

  std::shared_ptr<const Record> record;
  for (; (from = cursor->acked.NextAbsent(from)) < partition.state.end() &&
         found.total.messages < most && found.total.bytes < kResponseBytes &&
         so_far.record_bytes < kResponseRecordBytes;
       ++from) {
    if (!record || !record->Holds(from)) {
      record = records.cache().Find(key.topic, from);
      if (!record) break;
      so_far.record_bytes += static_cast<int64_t>(record->MemoryBytes());
    }
    found.Add(record, from);
  }
  so_far.available = from < partition.state.end() ? 1 : 0;
  const bool is_full = found.total.messages >= most || found.total.bytes >= kResponseBytes ||
                       so_far.record_bytes >= kResponseRecordBytes;
  if (so_far.available == 0 || is_full) return reply(std::move(so_far));

  const int64_t wanted = most - found.total.messages;
  records.Load(key.topic, from, ReadAheadOfUnacked(cursor->acked), wanted,
               [=, &partitions, &records, reply = std::move(reply),
                so_far = std::move(so_far)](const absl::Status& status) mutable {
                 if (!status.ok()) {
                   return reply(absl::UnavailableError(
                       absl::StrCat("cannot read a message: ", status.message())));
                 }
                 Peek(partitions, records, key, from, most, std::move(reply), std::move(so_far));
               });
}

}  // namespace tidings
