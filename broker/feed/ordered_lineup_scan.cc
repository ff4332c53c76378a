// How an OrderedLineup learns of its messages, and forgets those that the index can tell again.

#include <algorithm>
#include <utility>

#include "broker/feed/ordered_lineup.h"

namespace tidings {
namespace {

constexpr size_t kSearchesPerStep = 256;

}  // namespace

void OrderedLineup::OnRestored(uint64_t key, Span span) {
  std::unique_ptr<Lane>& lane = lanes_[key];
  if (lane == nullptr) lane = std::make_unique<Lane>();
  lane->spans.push_back(span);
  ++spans_;
  lane->sent_to = span.end;
  lane->last_sent = span.end - 1;
  lane->leases += span.end - span.first;
  lane->is_sealed = true;
}

bool OrderedLineup::CanScan() {
  if (is_reading_ || feed_.cursor.is_seeking()) return false;
  const Offset end = feed_.partition.state.end();
  scanned_ = std::min(feed_.cursor.acked.NextAbsent(scanned_), end);
  const size_t set_aside = std::max(lanes_.size(), retried_.size() + feed_.delays.size());
  return scanned_ < end && fresh_.size() < feed_.limits.look_ahead &&
         set_aside < feed_.limits.set_aside;
}

size_t OrderedLineup::SpansAllowed() const {
  const FeedLimits& limits = feed_.limits;
  return spans_ < limits.spans ? limits.most_spans_per_key : limits.least_spans_per_key;
}

void OrderedLineup::ScanCached() {
  for (size_t step = 0; step < feed_.limits.look_ahead && CanScan(); ++step) {
    const std::shared_ptr<const Record> record = feed_.cache.Find(feed_.topic, scanned_);
    if (record == nullptr) return;
    Admit({{record->first(), record->end()}, record->key()});
  }
}

std::optional<Offset> OrderedLineup::BeginScan() {
  if (!CanScan()) return std::nullopt;
  is_reading_ = true;
  return scanned_;
}

void OrderedLineup::EndScan(const std::vector<KeyedSpan>& spans) {
  is_reading_ = false;
  for (const KeyedSpan& span : spans) Admit(span);
}

void OrderedLineup::Admit(KeyedSpan found) {
  auto& [span, key] = found;
  span.first = feed_.cursor.acked.NextAbsent(std::max(span.first, scanned_));
  scanned_ = std::max(scanned_, span.end);
  if (span.first >= span.end) return;
  if (key == 0) return PushFree(fresh_, span);

  const auto [it, is_new] = lanes_.try_emplace(key);
  if (is_new) {
    it->second = std::make_unique<Lane>();
    it->second->has_failed = feed_.FailuresOf(span.first) > 0;  // Under an earlier leader.
  }
  Lane* lane = it->second.get();
  if (lane == nullptr || lane->more_from != kNone) return;
  // An earlier leader's leases are there already.
  if (!lane->spans.empty()) span.first = std::max(span.first, lane->spans.back().end);
  if (span.first >= span.end) return;
  if (lane->spans.size() >= SpansAllowed()) {
    lane->more_from = span.first;
    return;
  }
  lane->spans.push_back(span);
  ++spans_;
  Touch(key, *lane);
}

std::vector<KeySearch> OrderedLineup::BeginSearches() {
  std::vector<KeySearch> searches;
  if (is_reading_) return searches;
  const size_t count = std::min(to_search_.size(), kSearchesPerStep);
  while (searches.size() < count) {
    const uint64_t key = to_search_.front();
    to_search_.pop_front();
    // Together they find about as much as one step of the scan.
    const size_t most = std::max(feed_.limits.look_ahead / count, feed_.limits.least_spans_per_key);
    searches.push_back({key, LaneOf(key).more_from, std::min(most, SpansAllowed())});
  }
  is_reading_ = !searches.empty();
  return searches;
}

void OrderedLineup::EndSearches(const std::vector<KeySearch>& searches) {
  is_reading_ = false;
  for (const KeySearch& search : searches) {
    Lane& lane = LaneOf(search.key);
    lane.spans.assign(search.found.begin(), search.found.end());
    spans_ += search.found.size();
    lane.more_from = search.from;
    lane.awaits_search = false;
    Touch(search.key, lane);
  }
}

// A failing key gives up the memory that others can use.
void OrderedLineup::Shrink(uint64_t key, Lane& lane) {
  const FeedLimits& limits = feed_.limits;
  if (lanes_.size() - parked_ > limits.open_keys) {
    spans_ -= lane.spans.size();
    ++parked_;
    lanes_.at(key) = nullptr;
  } else if (spans_ > limits.spans / 2 && lane.spans.size() > limits.least_spans_per_key) {
    spans_ -= lane.spans.size() - limits.least_spans_per_key;
    lane.more_from = lane.spans[limits.least_spans_per_key].first;
    lane.spans.resize(limits.least_spans_per_key);
    lane.spans.shrink_to_fit();
  }
}

OrderedLineup::Lane& OrderedLineup::Unpark(uint64_t key, Offset next) {
  std::unique_ptr<Lane>& lane = lanes_.at(key);
  if (lane != nullptr) return *lane;
  lane = std::make_unique<Lane>();
  lane->spans.push_back({next, next + 1});
  lane->next = next;
  lane->more_from = next + 1;
  lane->has_failed = true;
  ++spans_;
  --parked_;
  return *lane;
}

}  // namespace tidings
