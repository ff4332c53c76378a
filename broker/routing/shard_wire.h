#pragma once

#include <optional>
#include <vector>

#include "broker/peers/parcel.h"
#include "broker/shard/shard.h"

namespace tidings {

// The calls that a shard's leader serves. Each runs the same whichever broker makes it, and becomes
// a parcel only if that is another.

struct NumberResult {
  using Result = uint64_t;
  static Parcel PackResult(uint64_t result) { return Parcel::OfNumber(result); }
  static uint64_t UnpackResult(const Parcel& parcel) { return parcel.As<wire::Number>().value(); }
};

template <wire::Kind kind, void (Shard::*method)(Payload, Reply<uint64_t>)>
struct EntryCall : NumberResult {
  static constexpr wire::Kind kKind = kind;
  Payload entry;

  void Run(Shard& shard, Reply<uint64_t> reply) const { (shard.*method)(entry, std::move(reply)); }
  Parcel Pack() const { return {.payloads = {entry}}; }
  static EntryCall Unpack(const Parcel& parcel) { return {{}, parcel.payloads.at(0)}; }
};
using PublishCall = EntryCall<wire::PUBLISH, &Shard::Publish>;
using ProposeCall = EntryCall<wire::PROPOSE, &Shard::Propose>;

struct FetchCall {
  static constexpr wire::Kind kKind = wire::FETCH;
  using Result = FetchResult;
  FeedKey feed;
  FetchRequest request;

  void Run(Shard& shard, Reply<FetchResult> reply) const;
  Parcel Pack() const;
  static FetchCall Unpack(const Parcel& parcel);
  static Parcel PackResult(const FetchResult& result);
  static FetchResult UnpackResult(const Parcel& parcel);
};

struct SetLeaseCall : NumberResult {
  static constexpr wire::Kind kKind = wire::SET_LEASE;
  FeedKey feed;
  std::shared_ptr<const std::vector<DeliveryRef>> deliveries;
  absl::Duration lease;

  void Run(Shard& shard, Reply<uint64_t> reply) const;
  Parcel Pack() const;
  static SetLeaseCall Unpack(const Parcel& parcel);
};

// The result is when the oldest unacked message was published, in microseconds, or 0 for none.
struct FindOldestCall : NumberResult {
  static constexpr wire::Kind kKind = wire::FIND_OLDEST;
  FeedKey feed;

  void Run(Shard& shard, Reply<uint64_t> reply) const;
  Parcel Pack() const;
  static FindOldestCall Unpack(const Parcel& parcel);
};

}  // namespace tidings
