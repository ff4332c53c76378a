#include "broker/feed/record_cache.h"

namespace tidings {

void RecordCache::Add(TopicId topic, absl::Span<const std::shared_ptr<const Record>> records) {
  size_t needed = 0;
  for (const auto& record : records) needed += record->MemoryBytes();
  for (; bytes_ + needed > budget_bytes_ && !oldest_first_.empty(); oldest_first_.pop_front()) {
    bytes_ -= records_.extract(oldest_first_.front()).mapped()->MemoryBytes();
  }
  for (const auto& record : records) {
    if (!records_.try_emplace({topic, record->end()}, record).second) continue;
    oldest_first_.emplace_back(topic, record->end());
    bytes_ += record->MemoryBytes();
  }
}

std::shared_ptr<const Record> RecordCache::Find(TopicId topic, Offset offset) const {
  const auto it = records_.upper_bound({topic, offset});
  if (it == records_.end() || it->first.first != topic || !it->second->Holds(offset))
    return nullptr;
  return it->second;
}

}  // namespace tidings
