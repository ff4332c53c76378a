#include "broker/shard/sifter.h"

#include "broker/partition/entry.h"

namespace tidings {
namespace {

constexpr int64_t kMessagesPerStep = 16'384;

}  // namespace

void Sifter::Start(TopicId topic) {
  const auto partition = partitions_.find(topic);
  if (partition == partitions_.end()) return;
  for (const auto& [id, cursor] : partition->second.cursors) {
    const FeedKey key{topic, id};
    if (!cursor.state.has_unsifted() || !running_.insert(key).second) continue;
    group_.executor().Post([this, key] { Step(key); });
  }
}

const Cursor* Sifter::FindUnsifted(FeedKey key) const {
  const Cursor* cursor = FindCursor(partitions_, key.topic, key.subscription);
  const bool is_due =
      cursor != nullptr && cursor->state.has_unsifted() && !cursor->state.has_pending_seek();
  return is_due && group_.leads() ? cursor : nullptr;
}

void Sifter::Step(FeedKey key) {
  const Cursor* cursor = FindUnsifted(key);
  if (cursor == nullptr) return void(running_.erase(key));
  const Offset next = cursor->state.unsifted().next();
  if (records_.cache().Find(key.topic, next) != nullptr) return Propose(key, std::nullopt);
  records_.Load(key.topic, next, ReadAheadOfUnacked(cursor->acked), kMessagesPerStep,
                [this, key, next](const absl::Status& status) {
                  Propose(key, status.ok() ? std::nullopt : std::optional(next));
                });
}

void Sifter::Propose(FeedKey key, std::optional<Offset> unreadable) {
  const Cursor* cursor = FindUnsifted(key);
  if (cursor == nullptr) return void(running_.erase(key));
  stored::ShardEntry entry;
  entry.set_topic(Raw(key.topic));
  stored::Ack& left_out = *entry.mutable_sift()->mutable_left_out();
  left_out.set_cursor(Raw(key.subscription));
  left_out.set_epoch(cursor->state.epoch());

  AckBuilder builder;
  std::shared_ptr<const Record> record;
  Offset offset = cursor->state.unsifted().next();
  for (int64_t seen = 0; seen < kMessagesPerStep && offset < cursor->state.unsifted().end();
       ++seen) {
    if (!record || !record->Holds(offset)) record = records_.cache().Find(key.topic, offset);
    // What cannot be read is left for the feed to check. Waiting for it would block the whole
    // topic.
    if (!record && offset != unreadable) break;
    if (!record) entry.mutable_sift()->set_skips_unreadable(true);
    if (record && !cursor->filter->Matches(record->Message(offset))) {
      builder.Add(left_out, offset, record->Message(offset).size());
    }
    offset = cursor->acked.NextAbsent(offset + 1);
  }
  entry.mutable_sift()->set_next(offset);
  group_.Propose(EncodeEntry(entry),
                 ReplyOn(group_.executor(), [this, key](const auto&) { Step(key); }));
}

}  // namespace tidings
