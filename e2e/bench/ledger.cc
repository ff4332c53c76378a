#include "e2e/bench/ledger.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/strings/str_cat.h"
#include "common/check.h"
#include "common/quote.h"

namespace tidings::bench {
namespace {

constexpr uint8_t kAllStages = (1 << kStageCount) - 1;

}  // namespace

uint64_t Ledger::Issue(size_t count, Clock::time_point due) {
  const std::lock_guard lock(mutex_);
  const uint64_t first = stages_.size();
  stages_.resize(first + count);
  if (options_.timed) times_.resize(first + count, {.due = due, .reached = {}});
  return first;
}

absl::Status Ledger::AwaitUnfinished(size_t limit) {
  std::unique_lock lock(mutex_);
  const auto unfinished = [&] { return stages_.size() - counts_.finished; };
  if (!progress_.wait_for(lock, options_.patience,
                          [&] { return !failure_.ok() || unfinished() <= limit; })) {
    failure_ = absl::DeadlineExceededError(
        absl::StrCat(unfinished(), " messages were not confirmed, delivered and acked in time"));
  }
  return failure_;
}

void Ledger::Confirmed(uint64_t first, size_t count) {
  {
    const std::lock_guard lock(mutex_);
    for (size_t i = 0; i < count; ++i) Reach(kConfirmed, first + i);
  }
  progress_.notify_all();
}

uint64_t Ledger::Delivered(absl::string_view data) {
  const std::optional<uint64_t> sequence = payloads_.Identify(data);
  {
    const std::lock_guard lock(mutex_);
    if (sequence && *sequence < stages_.size()) {
      Reach(kDelivered, *sequence);
      return *sequence;
    }
  }
  Fail(absl::DataLossError(absl::StrCat("a message came that was not sent: ", Quote(data))));
  return 0;
}

void Ledger::Acked(absl::Span<const uint64_t> sequences) {
  {
    const std::lock_guard lock(mutex_);
    for (const uint64_t sequence : sequences) Reach(kAcked, sequence);
  }
  progress_.notify_all();
}

void Ledger::Excused(absl::Span<const uint64_t> sequences) {
  {
    const std::lock_guard lock(mutex_);
    for (const uint64_t sequence : sequences) Reach(kDelivered, sequence);
  }
  Acked(sequences);
}

void Ledger::Fail(const absl::Status& failure) {
  const std::lock_guard lock(mutex_);
  failure_.Update(failure);
  progress_.notify_all();
}

Ledger::Counts Ledger::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

Clock::duration Ledger::Percentile(Stage stage, double share, uint64_t first) const {
  const std::lock_guard lock(mutex_);
  CHECK(first < times_.size());
  std::vector<Clock::duration> latencies;
  for (const Times& times : absl::MakeSpan(times_).subspan(first)) {
    latencies.push_back(times.reached[stage] - times.due);
  }
  std::sort(latencies.begin(), latencies.end());
  const double rank = std::ceil(share * static_cast<double>(latencies.size()));
  return latencies[static_cast<size_t>(rank) - 1];
}

void Ledger::Reach(Stage stage, uint64_t sequence) {
  if (!failure_.ok()) return;
  uint8_t& reached = stages_[sequence];
  if (reached & (1 << stage)) {
    if (stage == kDelivered) ++counts_.redelivered;
    return;
  }
  reached |= 1 << stage;
  if (options_.timed) times_[sequence].reached[stage] = Clock::now();
  if (reached == kAllStages) ++counts_.finished;
}

}  // namespace tidings::bench
