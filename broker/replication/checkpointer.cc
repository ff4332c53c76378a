#include "broker/replication/checkpointer.h"

#include <algorithm>

#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr absl::Duration kUpkeepInterval = absl::Milliseconds(200);
constexpr absl::Duration kInterval = absl::Seconds(1);

}  // namespace

absl::StatusOr<LogPosition> Checkpointer::Load() {
  stored::ReplayStart start;
  RETURN_IF_ERROR(index_.database().Get(Key(Table::kReplayStart), start).status());
  replay_start_ = {start.segment(), start.position()};
  return replay_start_;
}

void Checkpointer::Start(std::vector<RaftGroup*> groups, Upkeep upkeep) {
  groups_ = std::move(groups);
  upkeep_ = std::move(upkeep);
  executor_.Post([this] { Tick(); });
}

void Checkpointer::Request(Task done) {
  executor_.Post([this, done = std::move(done)]() mutable {
    waiters_.push_back(std::move(done));
    if (!round_ && !failed_) Begin();
  });
}

void Checkpointer::RequestImage(GroupId group, std::string row_prefix, Reply<wire::Image> reply) {
  Request([this, group, row_prefix = std::move(row_prefix), reply = std::move(reply)]() mutable {
    wire::Image image;
    const Database& database = index_.database();
    absl::Status status =
        database.Get(Key(Table::kGroups, {Raw(group)}), *image.mutable_state()).status();
    status.Update(database.ForEach(row_prefix, [&](auto key, auto value) {
      wire::Image::Row& row = *image.add_rows();
      row.set_key(key.data(), key.size());
      row.set_value(value.data(), value.size());
      return absl::OkStatus();
    }));
    Succeeded(status) ? reply(std::move(image)) : reply(status);
  });
}

void Checkpointer::Tick() {
  if (failed_) return;
  executor_.PostAfter(kUpkeepInterval, [this] { Tick(); });
  if (round_) return;
  if (IsDue()) {
    Begin();
  } else {
    Succeeded(upkeep_(replay_start_));
  }
}

bool Checkpointer::IsDue() const {
  const LogPosition end = log_.synced_end();
  return end.segment > replay_start_.segment ||
         (end != replay_start_ && executor_.Uptime() - last_finished_ >= kInterval);
}

void Checkpointer::Begin() {
  // Each group hears of the entries before this position ahead of our task, so it has either
  // applied them or can say where they are.
  round_ = Round{log_.synced_end(), std::exchange(waiters_, {})};
  for (RaftGroup* group : groups_) {
    group->executor().Post([this, group] {
      executor_.Post([this, group, checkpoint = group->Capture()]() mutable {
        if (checkpoint.first_unapplied) {
          round_->replay_start = std::min(round_->replay_start, *checkpoint.first_unapplied);
        }
        round_->captured.emplace_back(group, std::move(checkpoint.state));
        if (round_->captured.size() == groups_.size()) Finish();
      });
    });
  }
}

void Checkpointer::Finish() {
  Round round = std::exchange(round_, std::nullopt).value();
  // A restart can find an entry both before this place and, as a copy, after it.
  round.replay_start = std::max(round.replay_start, replay_start_);
  Batch batch;
  for (auto& [group, state] : round.captured) {
    if (!Succeeded(state.save(batch))) return;
  }
  stored::ReplayStart start;
  start.set_segment(round.replay_start.segment);
  start.set_position(round.replay_start.position);
  batch.Put(Key(Table::kReplayStart), start);
  if (!Succeeded(index_.Write(batch))) return;

  replay_start_ = round.replay_start;
  last_finished_ = executor_.Uptime();
  for (auto& [group, state] : round.captured) {
    if (state.saved) group->executor().Post(std::move(state.saved));
  }
  if (!Succeeded(upkeep_(replay_start_))) return;
  for (Task& waiter : round.waiters) {
    if (waiter) waiter();
  }
  if (!waiters_.empty()) Begin();
}

bool Checkpointer::Succeeded(const absl::Status& status) {
  if (status.ok()) return true;
  failed_ = true;
  on_failure_(status);
  return false;
}

}  // namespace tidings
