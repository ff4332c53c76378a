#include "broker/partition/stored_leases.h"

#include <algorithm>
#include <atomic>

#include "broker/storage/database.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

using Chunk = StoredLeases::Chunk;
using Run = StoredLeases::Run;

constexpr uint64_t kChunkSize = 1024;

Chunk& Own(std::shared_ptr<Chunk>& chunk) {
  if (chunk.use_count() != 1) chunk = std::make_shared<Chunk>(chunk ? *chunk : Chunk());
  // Whoever shared the chunk last has finished reading it.
  std::atomic_thread_fence(std::memory_order_acquire);
  return *chunk;
}

// Makes sure that no run crosses `offset`. Returns the index of the first run from there on.
ptrdiff_t CutAt(Chunk& chunk, Offset offset) {
  auto run = std::ranges::upper_bound(chunk, offset, {}, &Run::end);
  if (run != chunk.end() && run->first < offset) {
    Run rest = *run;
    rest.gap = run->GapOf(offset);
    rest.first = run->end = offset;
    run = chunk.insert(run + 1, rest);
  }
  return run - chunk.begin();
}

}  // namespace

Run Run::Of(const stored::LeaseRun& run) {
  return {run.first(), run.first() + run.count(), run.generation(),   run.key(),
          run.gap(),   run.until_micros(),        run.length_micros()};
}

const Run* StoredLeases::Find(Offset offset) const {
  const auto chunk = chunks_.find(offset / kChunkSize);
  if (chunk == chunks_.end()) return nullptr;
  const auto run = std::ranges::upper_bound(*chunk->second, offset, {}, &Run::end);
  return run != chunk->second->end() && run->first <= offset ? &*run : nullptr;
}

template <typename Change>
void StoredLeases::ChangeRange(Offset first, Offset end, Change change) {
  auto it = chunks_.lower_bound(first / kChunkSize);
  while (it != chunks_.end() && it->second->front().first < end) {
    Chunk& chunk = Own(it->second);
    const ptrdiff_t from = CutAt(chunk, first);
    const ptrdiff_t to = CutAt(chunk, end);
    change(chunk, chunk.begin() + from, chunk.begin() + to);
    it = chunk.empty() ? chunks_.erase(it) : std::next(it);
  }
}

void StoredLeases::Grant(const Run& run) {
  End(run.first, run.end);
  for (Run part = run; part.first < run.end; part.first = part.end) {
    const uint64_t number = part.first / kChunkSize;
    part.end = std::min(run.end, (number + 1) * kChunkSize);
    part.gap = run.GapOf(part.first);
    Chunk& chunk = Own(chunks_[number]);
    chunk.insert(std::ranges::upper_bound(chunk, part.first, {}, &Run::end), part);
  }
}

void StoredLeases::Extend(const Run& run) {
  ChangeRange(run.first, run.end, [&](Chunk&, auto from, auto to) {
    for (; from != to; ++from) {
      if (from->generation != run.generation) continue;
      from->until_micros = std::max(from->until_micros, run.until_micros);
      from->length_micros = std::max(from->length_micros, run.length_micros);
    }
  });
}

void StoredLeases::End(Offset first, Offset end) {
  ChangeRange(first, end, [](Chunk& chunk, auto from, auto to) { chunk.erase(from, to); });
}

std::string StoredLeases::EncodeChunk(const Chunk& chunk) {
  stored::LeaseChunk row;
  for (const Run& run : chunk) {
    stored::LeaseRun& out = *row.add_runs();
    out.set_first(run.first);
    out.set_count(run.end - run.first);
    out.set_generation(run.generation);
    out.set_key(run.key);
    out.set_gap(run.gap);
    out.set_until_micros(run.until_micros);
    out.set_length_micros(run.length_micros);
  }
  return row.SerializeAsString();
}

absl::Status StoredLeases::RestoreChunk(uint64_t number, absl::string_view encoded) {
  stored::LeaseChunk row;
  RETURN_IF_ERROR(ParseRow(encoded, row));
  for (const stored::LeaseRun& run : row.runs()) Own(chunks_[number]).push_back(Run::Of(run));
  return absl::OkStatus();
}

}  // namespace tidings
