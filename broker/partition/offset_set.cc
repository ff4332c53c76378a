#include "broker/partition/offset_set.h"

#include <algorithm>
#include <atomic>
#include <roaring/roaring.hh>

namespace tidings {
namespace {

constexpr uint64_t kChunkSize = 1 << 20;

uint64_t NumberOf(Offset offset) { return offset / kChunkSize; }
uint32_t PlaceOf(Offset offset) { return offset % kChunkSize; }
Offset StartOf(uint64_t number) { return number * kChunkSize; }

// The first place at or after `from` that the chunk lacks, or kChunkSize.
uint64_t FirstAbsent(const Roaring& chunk, uint64_t from) {
  // A filter leaves many short runs, for which this is much quicker.
  for (const uint64_t last = from + 16; from < last; ++from) {
    if (!chunk.contains(from)) return from;
  }
  if (!chunk.contains(from)) return from;
  // By rank, because containsRange in CRoaring 0.2 reads out of bounds past the last container.
  const uint64_t rank = chunk.rank(from);
  const auto has_all_to = [&](uint64_t last) { return chunk.rank(last) - rank == last - from; };
  uint64_t last = from;
  uint64_t step = 1;
  for (; has_all_to(last + step); step *= 2) last += step;
  while ((step /= 2) > 0) {
    if (has_all_to(last + step)) last += step;
  }
  return last + 1;
}

// The part of `chunk` below `floor`, with whatever `other` shares above it.
std::shared_ptr<Roaring> Common(const std::shared_ptr<Roaring>& chunk, Offset start, Offset floor,
                                const Roaring* other) {
  if (start + kChunkSize <= floor || chunk.get() == other) return chunk;
  Roaring allowed = other != nullptr ? *other : Roaring();
  if (floor > start) allowed.addRange(0, floor - start);
  return std::make_shared<Roaring>(*chunk & allowed);
}

}  // namespace

Offset OffsetSet::end() const {
  if (chunks_.empty()) return floor_;
  return StartOf(chunks_.rbegin()->first) + chunks_.rbegin()->second->maximum() + 1;
}

bool OffsetSet::Contains(Offset offset) const {
  if (offset < floor_) return true;
  const auto chunk = chunks_.find(NumberOf(offset));
  return chunk != chunks_.end() && chunk->second->contains(PlaceOf(offset));
}

Offset OffsetSet::NextAbsent(Offset from) const {
  Offset offset = std::max(from, floor_);
  for (auto chunk = chunks_.find(NumberOf(offset));
       chunk != chunks_.end() && chunk->first == NumberOf(offset); ++chunk) {
    offset = StartOf(chunk->first) + FirstAbsent(*chunk->second, PlaceOf(offset));
  }
  return offset;
}

Offset OffsetSet::NextPresent(Offset from) const {
  if (Contains(from)) return from;
  for (auto it = chunks_.lower_bound(NumberOf(from)); it != chunks_.end(); ++it) {
    const auto& [number, chunk] = *it;
    const uint64_t skipped = number == NumberOf(from) ? chunk->rank(PlaceOf(from)) : 0;
    if (uint32_t place = 0; chunk->select(skipped, &place)) return StartOf(number) + place;
  }
  return kNone;
}

Offset OffsetSet::NextNotIn(const OffsetSet& other, Offset from) const {
  from = other.NextAbsent(from);
  if (Contains(from)) return from;
  for (auto it = chunks_.lower_bound(NumberOf(from)); it != chunks_.end(); ++it) {
    const auto& [number, chunk] = *it;
    const auto match = other.chunks_.find(number);
    if (match != other.chunks_.end() && match->second == chunk) continue;
    Roaring only = match == other.chunks_.end() ? *chunk : *chunk - *match->second;
    if (number == NumberOf(from))
      roaring_bitmap_remove_range_closed(&only.roaring, 0, PlaceOf(from));
    if (!only.isEmpty()) return StartOf(number) + only.minimum();
  }
  return kNone;
}

bool OffsetSet::Adder::Add(Offset offset) {
  if (offset == set_.floor_) {
    set_.floor_ = set_.NextAbsent(offset + 1);
  } else if (set_.Contains(offset)) {
    return false;
  } else {
    set_.MutableChunk(NumberOf(offset)).add(PlaceOf(offset));
  }
  ++set_.size_;
  return true;
}

void OffsetSet::AddAllBelow(Offset offset) {
  if (offset <= floor_) return;
  RaiseFloor(offset);
  Recount();
}

void OffsetSet::IntersectWith(const OffsetSet& other) {
  const OffsetSet& low = floor_ <= other.floor_ ? *this : other;
  const OffsetSet& high = floor_ <= other.floor_ ? other : *this;
  Chunks shared;
  for (const auto& [number, chunk] : low.chunks_) {
    const auto match = high.chunks_.find(number);
    std::shared_ptr<Roaring> common =
        Common(chunk, StartOf(number), high.floor_,
               match == high.chunks_.end() ? nullptr : &*match->second);
    if (!common->isEmpty()) shared.emplace(number, std::move(common));
  }
  floor_ = low.floor_;
  chunks_ = std::move(shared);
  Recount();
}

std::string OffsetSet::EncodeChunk(const Roaring& chunk) {
  Roaring compact = chunk;
  compact.runOptimize();
  std::string encoded(compact.getSizeInBytes(), '\0');
  compact.write(encoded.data());
  return encoded;
}

absl::Status OffsetSet::RestoreChunk(uint64_t number, absl::string_view encoded) {
  roaring_bitmap_t* bitmap =
      roaring_bitmap_portable_deserialize_safe(encoded.data(), encoded.size());
  if (bitmap == nullptr) return absl::DataLossError("a stored set of acks is damaged");
  const auto chunk = std::make_shared<Roaring>(bitmap);
  size_ += chunk->cardinality();
  chunks_[number] = chunk;
  return absl::OkStatus();
}

Roaring& OffsetSet::MutableChunk(uint64_t number) {
  auto [it, added] = chunks_.try_emplace(number);
  if (added) {
    it->second = std::make_shared<Roaring>();
    // Acks have moved on, so the chunk before is probably a few long runs by now.
    if (it != chunks_.begin()) MutableChunk(std::prev(it)->first).runOptimize();
  } else if (it->second.use_count() > 1) {
    it->second = std::make_shared<Roaring>(*it->second);
  }
  // Whoever shared the chunk last has finished reading it.
  std::atomic_thread_fence(std::memory_order_acquire);
  return *it->second;
}

void OffsetSet::RaiseFloor(Offset offset) {
  floor_ = NextAbsent(offset);
  const auto first = chunks_.erase(chunks_.begin(), chunks_.lower_bound(NumberOf(floor_)));
  if (first == chunks_.end() || first->first != NumberOf(floor_)) return;
  if (first->second->maximum() < PlaceOf(floor_)) {
    chunks_.erase(first);
  } else if (first->second->minimum() < PlaceOf(floor_)) {
    roaring_bitmap_remove_range_closed(&MutableChunk(first->first).roaring, 0, PlaceOf(floor_));
  }
}

void OffsetSet::Recount() {
  size_ = floor_;
  for (const auto& [number, chunk] : chunks_) size_ += chunk->cardinality();
}

}  // namespace tidings
