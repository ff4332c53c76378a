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

// It brings its messages as a fetch does.
struct PeekCall {
  static constexpr wire::Kind kKind = wire::PEEK;
  using Result = FetchResult;

  FeedKey feed;
  Offset from;
  int64_t most;

  void Run(Shard& shard, Reply<FetchResult> reply) const {
    shard.Peek(feed, from, most, std::move(reply));
  }
  Parcel Pack() const;
  static PeekCall Unpack(const Parcel& parcel);
  static Parcel PackResult(const FetchResult& result) { return FetchCall::PackResult(result); }
  static FetchResult UnpackResult(const Parcel& parcel) { return FetchCall::UnpackResult(parcel); }
};

struct SettleCall {
  static constexpr wire::Kind kKind = wire::SETTLE;
  using Result = Refusals;

  FeedKey feed;
  Settlement settlement;
  std::shared_ptr<const std::vector<DeliveryRef>> deliveries;

  void Run(Shard& shard, Reply<Refusals> reply) const;
  Parcel Pack() const;
  static SettleCall Unpack(const Parcel& parcel);
  static Parcel PackResult(const Refusals& refusals);
  static Refusals UnpackResult(const Parcel& parcel);
};

struct StreamClosedCall : NumberResult {
  static constexpr wire::Kind kKind = wire::STREAM_CLOSED;

  FeedKey feed;
  ReceiverId receiver;

  void Run(Shard& shard, Reply<uint64_t> reply) const;
  Parcel Pack() const;
  static StreamClosedCall Unpack(const Parcel& parcel);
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
