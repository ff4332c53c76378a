#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "broker/feed/read_ahead.h"
#include "broker/feed/record_cache.h"
#include "broker/feed/spans.h"
#include "broker/partition/archive.h"
#include "broker/runtime/executor.h"
#include "broker/shard/record_copier.h"
#include "broker/storage/volume.h"

namespace tidings {

// Where a shard finds its records: in memory, or by a read that does not hold up its loop.
// Not thread-safe: the shard's loop owns it, and replies come there.
class RecordStore {
 public:
  // When the messages from `first` to before `end` were published.
  struct Stamp {
    Offset first = 0;
    Offset end = 0;
    absl::Time time;
  };

  // `reader` may block on the disk.
  RecordStore(GroupId shard, Executor& loop, Executor& reader, Volume& volume, RecordCopier& copier,
              size_t cache_bytes)
      : shard_(shard),
        loop_(loop),
        reader_(reader),
        volume_(volume),
        copier_(copier),
        cache_(cache_bytes) {}

  void Add(TopicId topic, stored::Record row, Payload payload);

  const RecordCache& cache() const { return cache_; }

  // Brings the record with `offset` into the cache, and those that `ahead` names, until about
  // `messages` are there. If the first is damaged, it tries another broker's copy.
  void Load(TopicId topic, Offset offset, ReadAhead ahead, int64_t messages, Done done);

  // Up to `most` records that have messages which `acked` lacks, from the one with `from` on.
  void Scan(TopicId topic, Offset from, const OffsetSet& acked, size_t most,
            Reply<std::vector<KeyedSpan>> reply);

  // Looks among the records before `to`. After an error, the searches say where they stopped.
  using Searched = absl::AnyInvocable<void(const std::vector<KeySearch>&, const absl::Status&)>;
  void Search(TopicId topic, std::vector<KeySearch> searches, Offset to, const OffsetSet& acked,
              Searched searched);

  // Runs the task once the reads in hand have replied.
  void AfterReads(Task task);

  // May reply inside the call.
  void FindStamp(TopicId topic, Offset offset, Reply<Stamp> reply);

  // The records added since the last call. They can still be found until Saved.
  std::shared_ptr<const NewRecords> TakeUnsaved();
  void Saved() { saving_ = nullptr; }

 private:
  void Read(TopicId topic, Offset offset, ReadAhead ahead, int64_t messages, Done done);
  // The rows from that of `offset` on, if it is not in the index yet.
  absl::Span<const stored::Record> FindUnsaved(TopicId topic, Offset offset) const;

  const GroupId shard_;
  Executor& loop_;
  Executor& reader_;
  Volume& volume_;
  RecordCopier& copier_;
  RecordCache cache_;
  NewRecords unsaved_;
  std::shared_ptr<const NewRecords> saving_;
};

}  // namespace tidings
