#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "broker/storage/ids.h"

namespace tidings {

// Shared by the log, the state machine and deliveries, so that nobody copies it.
using Payload = std::shared_ptr<const std::string>;

enum class FrameKind : uint32_t {
  kSegmentStart = 1,  // `term` is the file's size, `index` the previous segment's length.
  kVote = 2,          // `index` is the member voted for in `term`.
  kEntry = 3,         // A Raft entry.
  kMovedRecord = 4,   // The payload of an entry, copied out of a sparse segment.
  kMembers = 5,       // A Raft entry that changes the members.
  kEntryCopy = 6,     // A kEntry again, because it was damaged or old. It replaces no later one.
  kBase = 7,          // The group's log restarts after `index`.
  kSeal = 8,          // Only there for its `synced_length`.
  kMembersCopy = 9,   // As kEntryCopy, for a kMembers.
};

// One item of the log.
struct Frame {
  FrameKind kind = FrameKind::kEntry;
  GroupId group{};
  uint64_t term = 0;
  uint64_t index = 0;
  Payload payload{};  // Null if there is none.
};

struct LogPosition {
  uint64_t segment = 0;
  uint32_t position = 0;

  auto operator<=>(const LogPosition&) const = default;
};

// What precedes a payload on disk, little-endian.
struct FrameHeader {
  uint64_t header_checksum;
  uint64_t payload_checksum;
  uint64_t term;
  uint64_t index;
  uint32_t length;
  uint32_t synced_length;  // How much of the segment was synced when this was written.
  GroupId group;
  FrameKind kind;

  // The checksum covers `salt`, a secret of the volume, and `at`. So neither a message that
  // imitates a frame nor a frame in the wrong place passes for one.
  static FrameHeader For(const Frame& frame, uint64_t salt, LogPosition at, uint32_t synced_length);

  // The header at the start of `bytes`, if it is whole and sound.
  static std::optional<FrameHeader> Parse(absl::string_view bytes, uint64_t salt, LogPosition at);

  bool Matches(absl::string_view payload) const;
  absl::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }
};

}  // namespace tidings
