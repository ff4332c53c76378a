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
           .room_for_records = fetch.room_for_records()}};
}

Parcel FetchCall::PackResult(const FetchResult& result) {
  wire::Fetched fetched;
  fetched.set_partition(result.leased.partition);
  fetched.set_first_message_id(result.leased.first_message_id);
  fetched.set_epoch(result.leased.epoch);
  fetched.set_generation(result.leased.generation);
  fetched.set_response_is_full(result.response_is_full);
  fetched.set_available(result.available);
  fetched.mutable_outstanding()->set_messages(result.outstanding.messages);
  fetched.mutable_outstanding()->set_bytes(result.outstanding.bytes);
  std::vector<Payload> payloads;
  for (const auto& [record, first, end, attempt] : result.leased.runs) {
    stored::Record& row = *fetched.add_runs();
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
  result.outstanding = {fetched.outstanding().messages(), fetched.outstanding().bytes()};
  for (const stored::Record& row : fetched.runs()) {
    auto record = std::make_shared<const Record>(row, parcel.payloads.at(leased.runs.size()));
    leased.total.messages += row.sizes_size();
    leased.total.bytes += static_cast<int64_t>(BytesBefore(row, EndOf(row)));
    result.record_bytes += static_cast<int64_t>(record->MemoryBytes());
    leased.runs.push_back({std::move(record), row.first_offset(), EndOf(row)});
  }
  return result;
}

void SetLeaseCall::Run(Shard& shard, Reply<uint64_t> reply) const {
  if (!shard.group().IsCurrent()) return reply(NoLeader());
  shard.feeds().SetLease(feed, *deliveries, lease);
  reply(0);
}

Parcel SetLeaseCall::Pack() const {
  wire::SetLease set;
  *set.mutable_feed() = tidings::Pack(feed);
  set.set_lease_micros(absl::ToInt64Microseconds(lease));
  for (const DeliveryRef& delivery : *deliveries) {
    set.add_offsets(delivery.offset);
    set.add_epochs(delivery.epoch);
    set.add_generations(delivery.generation);
  }
  return Parcel::Of(set);
}

SetLeaseCall SetLeaseCall::Unpack(const Parcel& parcel) {
  const auto set = parcel.As<wire::SetLease>();
  auto deliveries = std::make_shared<std::vector<DeliveryRef>>();
  for (int i = 0; i < set.offsets_size(); ++i) {
    deliveries->push_back({set.offsets(i), /*size=*/0, set.epochs(i), set.generations(i)});
  }
  return {{}, tidings::Unpack(set.feed()), deliveries, absl::Microseconds(set.lease_micros())};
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
