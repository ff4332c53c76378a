#include "broker/routing/shard_wire.h"

#include "broker/routing/retry.h"

namespace tidings {
namespace {

wire::Feed Pack(FeedKey key) {
  wire::Feed feed;
  feed.set_topic(Raw(key.topic));
  feed.set_subscription(Raw(key.subscription));
  return feed;
}

FeedKey Unpack(const wire::Feed& feed) {
  return {TopicId{feed.topic()}, CursorId{feed.subscription()}};
}

}  // namespace

void FetchCall::Run(Shard& shard, Reply<FetchResult> reply) const {
  shard.feeds().Fetch(feed, request, std::move(reply));
}

Parcel FetchCall::Pack() const {
  wire::Fetch fetch;
  *fetch.mutable_feed() = tidings::Pack(feed);
  fetch.set_receiver(Raw(request.receiver));
  fetch.set_lease_micros(absl::ToInt64Microseconds(request.lease));
  fetch.set_messages(request.limit.messages);
  fetch.set_bytes(request.limit.bytes);
  fetch.set_room_bytes(request.room_bytes);
  fetch.set_response_is_empty(request.response_is_empty);
  fetch.set_room_for_records(request.room_for_records);
  fetch.set_share(request.share);
  fetch.set_kind(Raw(request.kind));
  fetch.set_window_messages(request.window.messages);
  fetch.set_window_bytes(request.window.bytes);
  fetch.set_client(request.client);
  fetch.set_last_generation(request.last_generation);
  fetch.set_is_urgent(request.is_urgent);
  return Parcel::Of(fetch);
}

FetchCall FetchCall::Unpack(const Parcel& parcel) {
  const auto fetch = parcel.As<wire::Fetch>();
  return {tidings::Unpack(fetch.feed()),
          {.receiver = ReceiverId{fetch.receiver()},
           .lease = absl::Microseconds(fetch.lease_micros()),
           .limit = {fetch.messages(), fetch.bytes()},
           .room_bytes = fetch.room_bytes(),
           .response_is_empty = fetch.response_is_empty(),
           .room_for_records = fetch.room_for_records(),
           .share = fetch.share(),
           .kind = static_cast<ReceiverKind>(fetch.kind()),
           .window = {fetch.window_messages(), fetch.window_bytes()},
           .client = fetch.client(),
           .last_generation = fetch.last_generation(),
           .is_urgent = fetch.is_urgent()}};
}

Parcel FetchCall::PackResult(const FetchResult& result) {
  wire::Fetched fetched;
  fetched.set_partition(result.leased.partition);
  fetched.set_first_message_id(result.leased.first_message_id);
  fetched.set_epoch(result.leased.epoch);
  fetched.set_generation(result.leased.generation);
  fetched.set_response_is_full(result.response_is_full);
  fetched.set_available(result.available);
  fetched.set_share_used(result.share_used);
  fetched.set_has_reserved(result.has_reserved);
  fetched.mutable_outstanding()->set_messages(result.outstanding.messages);
  fetched.mutable_outstanding()->set_bytes(result.outstanding.bytes);
  std::vector<Payload> payloads;
  for (const auto& [record, first, end, attempt, key, gap] : result.leased.runs) {
    fetched.add_attempts(attempt);
    fetched.add_gaps(gap);
    stored::Record& row = *fetched.add_runs();
    row.set_key(key);
    row.set_first_offset(first);
    row.set_publish_micros(absl::ToUnixMicros(record->publish_time()));
    for (Offset offset = first; offset < end; ++offset)
      row.add_sizes(record->Message(offset).size());
    payloads.push_back(record->Slice(first, end));
  }
  return Parcel::Of(fetched, std::move(payloads));
}

FetchResult FetchCall::UnpackResult(const Parcel& parcel) {
  const auto fetched = parcel.As<wire::Fetched>();
  FetchResult result;
  Leased& leased = result.leased;
  leased.partition = fetched.partition();
  leased.first_message_id = fetched.first_message_id();
  leased.epoch = fetched.epoch();
  leased.generation = fetched.generation();
  result.response_is_full = fetched.response_is_full();
  result.available = fetched.available();
  result.share_used = fetched.share_used();
  result.has_reserved = fetched.has_reserved();
  result.outstanding = {fetched.outstanding().messages(), fetched.outstanding().bytes()};
  for (const stored::Record& row : fetched.runs()) {
    auto record = std::make_shared<const Record>(row, parcel.payloads.at(leased.runs.size()));
    leased.total.messages += row.sizes_size();
    leased.total.bytes += static_cast<int64_t>(BytesBefore(row, EndOf(row)));
    result.record_bytes += static_cast<int64_t>(record->MemoryBytes());
    const auto run = static_cast<int>(leased.runs.size());
    leased.runs.push_back({std::move(record), row.first_offset(), EndOf(row), fetched.attempts(run),
                           row.key(), fetched.gaps(run)});
  }
  return result;
}

Parcel PeekCall::Pack() const {
  wire::Peek peek;
  *peek.mutable_feed() = tidings::Pack(feed);
  peek.set_from(from);
  peek.set_most(most);
  return Parcel::Of(peek);
}

PeekCall PeekCall::Unpack(const Parcel& parcel) {
  const auto peek = parcel.As<wire::Peek>();
  return {tidings::Unpack(peek.feed()), peek.from(), peek.most()};
}

void SettleCall::Run(Shard& shard, Reply<Refusals> reply) const {
  shard.feeds().Settle(feed, settlement, *deliveries, std::move(reply));
}

Parcel SettleCall::Pack() const {
  wire::Settle settle;
  *settle.mutable_feed() = tidings::Pack(feed);
  settle.set_kind(Raw(settlement.kind));
  settle.set_lease_micros(absl::ToInt64Microseconds(settlement.lease));
  for (const DeliveryRef& delivery : *deliveries) {
    settle.add_offsets(delivery.offset);
    settle.add_sizes(delivery.size);
    settle.add_epochs(delivery.epoch);
    settle.add_generations(delivery.generation);
    settle.add_gaps(delivery.gap);
  }
  return Parcel::Of(settle);
}

SettleCall SettleCall::Unpack(const Parcel& parcel) {
  const auto settle = parcel.As<wire::Settle>();
  auto deliveries = std::make_shared<std::vector<DeliveryRef>>();
  deliveries->reserve(settle.offsets_size());
  for (int i = 0; i < settle.offsets_size(); ++i) {
    deliveries->push_back({settle.offsets(i), settle.sizes(i), settle.epochs(i),
                           settle.generations(i), settle.gaps(i)});
  }
  return {tidings::Unpack(settle.feed()),
          {static_cast<Settlement::Kind>(settle.kind()), absl::Microseconds(settle.lease_micros())},
          deliveries};
}

Parcel SettleCall::PackResult(const Refusals& refusals) {
  wire::Refusals packed;
  for (const Refusal& refusal : refusals) {
    wire::Refusals::Refusal& out = *packed.add_refusals();
    out.set_partition(refusal.partition);
    out.set_index(refusal.index);
    out.set_cause(Raw(refusal.cause));
  }
  return Parcel::Of(packed);
}

Refusals SettleCall::UnpackResult(const Parcel& parcel) {
  const auto packed = parcel.As<wire::Refusals>();
  Refusals refusals;
  for (const wire::Refusals::Refusal& refusal : packed.refusals()) {
    refusals.push_back(
        {refusal.partition(), refusal.index(), static_cast<RefusalCause>(refusal.cause())});
  }
  return refusals;
}

void StreamClosedCall::Run(Shard& shard, Reply<uint64_t> reply) const {
  shard.feeds().OnClosed(feed, receiver);
  reply(0);
}

Parcel StreamClosedCall::Pack() const {
  wire::StreamClosed closed;
  *closed.mutable_feed() = tidings::Pack(feed);
  closed.set_receiver(Raw(receiver));
  return Parcel::Of(closed);
}

StreamClosedCall StreamClosedCall::Unpack(const Parcel& parcel) {
  const auto closed = parcel.As<wire::StreamClosed>();
  return {{}, tidings::Unpack(closed.feed()), ReceiverId{closed.receiver()}};
}

void FindOldestCall::Run(Shard& shard, Reply<uint64_t> reply) const {
  if (!shard.group().IsCurrent()) return reply(NoLeader());
  shard.backlogs().Measure(feed, [reply = std::move(reply)](const auto& backlog) mutable {
    if (!backlog.ok()) return reply(backlog.status());
    reply(absl::ToUnixMicros(backlog->oldest.value_or(absl::UnixEpoch())));
  });
}

Parcel FindOldestCall::Pack() const { return Parcel::Of(tidings::Pack(feed)); }

FindOldestCall FindOldestCall::Unpack(const Parcel& parcel) {
  return {{}, tidings::Unpack(parcel.As<wire::Feed>())};
}

}  // namespace tidings
