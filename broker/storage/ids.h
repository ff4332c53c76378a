#pragma once

#include <cstdint>
#include <type_traits>

namespace tidings {

// A Raft group: the catalog is 0, and the shards count from 1.
enum class GroupId : uint32_t { kCatalog = 0 };

// Given out by the catalog and never reused, so a new topic of an old name shares nothing with it.
enum class TopicId : uint64_t {};

// A message's place in its partition, from 0.
using Offset = uint64_t;

template <typename Id>
constexpr std::underlying_type_t<Id> Raw(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

}  // namespace tidings
