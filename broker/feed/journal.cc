#include "broker/feed/journal.h"

#include <utility>

namespace tidings {
namespace {

void Describe(Offset first, uint64_t generation, Journal::Bound bound, stored::LeaseRun& run) {
  run.set_first(first);
  run.set_generation(generation);
  run.set_until_micros(absl::ToUnixMicros(bound.until));
  run.set_length_micros(absl::ToInt64Microseconds(bound.length));
}

}  // namespace

void Journal::Grant(const Leased::Run& run, uint64_t generation, Bound bound) {
  stored::LeaseRun& granted = *leases_.add_granted();
  Describe(run.first, generation, bound, granted);
  granted.set_count(run.end - run.first);
  granted.set_key(run.key);
  granted.set_gap(run.gap);
}

void Journal::Extend(Offset offset, uint64_t generation, Bound bound) {
  auto& runs = *leases_.mutable_extended();
  const auto last = runs.rbegin();
  if (runs.empty() || last->first() + last->count() != offset || last->generation() != generation ||
      last->until_micros() != absl::ToUnixMicros(bound.until)) {
    Describe(offset, generation, bound, *runs.Add());
  }
  runs.rbegin()->set_count(runs.rbegin()->count() + 1);
}

void Journal::End(Offset offset, uint64_t generation, uint32_t failures) {
  stored::LeaseChanges::End& end = *leases_.add_ended();
  end.set_offset(offset);
  end.set_generation(generation);
  end.set_failures(failures);
}

std::vector<Payload> Journal::Take(FeedKey feed, uint32_t epoch) {
  std::vector<Payload> entries;
  stored::ShardEntry entry;
  entry.set_topic(Raw(feed.topic));
  const auto add = [&](auto& gathered, auto& command) {
    command = std::exchange(gathered, {});
    command.set_cursor(Raw(feed.subscription));
    command.set_epoch(epoch);
    entries.push_back(EncodeEntry(entry));
  };
  if (leases_.granted_size() + leases_.extended_size() + leases_.ended_size() > 0) {
    add(leases_, *entry.mutable_leases());
  }
  if (!acked_.empty()) add(acked_.list, *entry.mutable_ack());
  if (!dead_lettered_.empty()) {
    dead_lettered_.list.set_dead_lettered(true);
    add(dead_lettered_.list, *entry.mutable_ack());
  }
  if (!left_out_.empty()) add(left_out_.list, *entry.mutable_sift()->mutable_left_out());
  acked_.builder = dead_lettered_.builder = left_out_.builder = {};
  return entries;
}

}  // namespace tidings
