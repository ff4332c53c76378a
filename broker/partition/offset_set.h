#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "broker/storage/ids.h"

class Roaring;

namespace tidings {

// A set of offsets: all those below a floor, and compressed chunks of those above it. Copies share
// chunks until one changes, so copying is cheap and a copy may go to another thread.
class OffsetSet {
 public:
  static constexpr Offset kNone = std::numeric_limits<Offset>::max();

  // By chunk number. Equal pointers mean equal contents.
  using Chunks = std::map<uint64_t, std::shared_ptr<Roaring>>;

  OffsetSet() = default;
  explicit OffsetSet(Offset floor) : floor_(floor), size_(floor) {}

  // The lowest offset that is absent.
  Offset floor() const { return floor_; }
  uint64_t size() const { return size_; }

  // One past the highest offset that is present.
  Offset end() const;

  bool Contains(Offset offset) const;
  bool ContainsAll(Offset from, Offset to) const { return NextAbsent(from) >= to; }

  // The first such offset at or after `from`. NextPresent may give kNone.
  Offset NextAbsent(Offset from) const;
  Offset NextPresent(Offset from) const;

  // The first offset at or after `from` that it has and `other` lacks, or kNone.
  Offset NextNotIn(const OffsetSet& other, Offset from) const;

  // Adds many offsets faster than Add does. Use the set in no other way while it exists.
  class Adder {
   public:
    explicit Adder(OffsetSet& set) : set_(set), first_floor_(set.floor_) {}
    Adder(const Adder&) = delete;
    Adder& operator=(const Adder&) = delete;
    ~Adder() {
      if (set_.floor_ != first_floor_) set_.RaiseFloor(set_.floor_);
    }

    bool Add(Offset offset);

   private:
    OffsetSet& set_;
    const Offset first_floor_;
  };

  // False if it was present.
  bool Add(Offset offset) { return Adder(*this).Add(offset); }
  void AddAllBelow(Offset offset);
  void IntersectWith(const OffsetSet& other);

  const Chunks& chunks() const { return chunks_; }
  static std::string EncodeChunk(const Roaring& chunk);

  // Puts back a chunk of a set that had this floor.
  absl::Status RestoreChunk(uint64_t number, absl::string_view encoded);

 private:
  Roaring& MutableChunk(uint64_t number);
  void RaiseFloor(Offset offset);
  void Recount();

  Offset floor_ = 0;
  uint64_t size_ = 0;
  Chunks chunks_;  // None is empty, or has an offset at or below the floor.
};

}  // namespace tidings
