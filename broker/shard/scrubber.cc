#include "broker/shard/scrubber.h"

#include <algorithm>

#include "broker/runtime/join.h"
#include "common/log.h"

namespace tidings {
namespace {

// At most 20 MiB a second.
constexpr size_t kStepBytes = 1 << 20;
constexpr absl::Duration kBetweenSteps = absl::Milliseconds(50);
constexpr absl::Duration kBetweenPasses = absl::Hours(24);
// The broker that has the sound copy may only be starting.
constexpr absl::Duration kFirstRetry = absl::Seconds(5);
constexpr absl::Duration kLongestRetry = absl::Minutes(10);

}  // namespace

void Scrubber::StartAfter(absl::Duration delay) {
  executor_.PostAfter(delay, [this] {
    next_ = {};
    last_segment_ = index_.live_bytes().empty() ? 0 : index_.live_bytes().rbegin()->first;
    left_damage_ = false;
    Step();
  });
}

void Scrubber::Step() {
  const auto segment = index_.live_bytes().lower_bound(next_.segment);
  if (segment == index_.live_bytes().end() || segment->first > last_segment_) {
    LogInfo("scrubbed the volume", {{"left_damage", left_damage_ ? "true" : "false"}});
    retry_ =
        left_damage_ ? std::clamp(2 * retry_, kFirstRetry, kLongestRetry) : absl::ZeroDuration();
    return StartAfter(left_damage_ ? retry_ : kBetweenPasses);
  }
  next_ = std::max(next_, {segment->first, 0});
  const auto entries = index_.InSegment(next_, kStepBytes);
  if (!entries.ok()) return on_failure_(entries.status());
  next_ = entries->empty() ? LogPosition{next_.segment + 1, 0}
                           : LogPosition{next_.segment, entries->back().record.position() + 1};

  size_t bytes = 0;
  for (const auto& [partition, record] : *entries) bytes += record.length();
  Join join([this, bytes](const absl::Status& status) {
    left_damage_ |= absl::IsDataLoss(status);
    executor_.PostAfter(kBetweenSteps * bytes / kStepBytes, [this] { Step(); });
  });
  SegmentReader reader(segments_);
  for (const auto& [partition, record] : *entries) {
    if (reader.ReadPayload(PositionOf(record), record.length()).ok()) continue;
    mend_(partition, record.first_offset(), join.Add());
  }
}

}  // namespace tidings
