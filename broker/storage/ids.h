#pragma once

#include <cstdint>
#include <type_traits>

namespace tidings {

// A Raft group: the catalog is 0, and the shards count from 1.
enum class GroupId : uint32_t { kCatalog = 0 };

// A broker's place in --peers, from 0.
enum class NodeId : uint32_t {};
inline constexpr uint32_t kMaxNodes = 256;

// A volume, as Raft knows it: random, with its node id in the low bits. Never 0.
using MemberId = uint64_t;
constexpr NodeId NodeOf(MemberId member) { return static_cast<NodeId>(member % kMaxNodes); }

// Given out by the catalog and never reused, so a new topic of an old name shares nothing with it.
enum class TopicId : uint64_t {};

// A message's place in its partition, from 0.
using Offset = uint64_t;

template <typename Id>
constexpr std::underlying_type_t<Id> Raw(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

}  // namespace tidings
