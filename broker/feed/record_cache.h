#pragma once

#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "broker/feed/record.h"

namespace tidings {

// The records that a shard published or read last, within a budget. Not thread-safe.
class RecordCache {
 public:
  explicit RecordCache(size_t budget_bytes) : budget_bytes_(budget_bytes) {}

  // Makes room first, so the new records stay until the next call, however large they are.
  void Add(TopicId topic, absl::Span<const std::shared_ptr<const Record>> records);

  // Null if the message is not in memory.
  std::shared_ptr<const Record> Find(TopicId topic, Offset offset) const;

 private:
  using RecordEnd = std::pair<TopicId, Offset>;

  const size_t budget_bytes_;
  size_t bytes_ = 0;
  absl::btree_map<RecordEnd, std::shared_ptr<const Record>> records_;
  std::deque<RecordEnd> oldest_first_;
};

}  // namespace tidings
