#include "broker/replication/raft_group.h"

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

// Every group begins at a checkpoint that holds nothing but its members.
stored::GroupState NewGroup(uint64_t member) {
  stored::GroupState state;
  state.set_term(1);
  state.set_applied_index(1);
  state.set_applied_term(1);
  state.add_voters(member);
  return state;
}

}  // namespace

absl::Status RaftGroup::Recover(Volume& volume, const RecoveredLog& log) {
  const uint64_t member = volume.identity().member_id();
  ASSIGN_OR_RETURN(const bool found,
                   volume.database().Get(Key(Table::kGroups, {Raw(id_)}), state_));
  if (!found) state_ = NewGroup(member);
  for (const StoredFrame& stored : log.frames) {
    if (stored.frame.group == id_) RETURN_IF_ERROR(Replay(stored));
  }

  std::vector<uint64_t> terms;
  for (const Entry& entry : unapplied_) terms.push_back(entry.term);
  core_.emplace(member, state_, terms, executor_.Uptime());
  if (core_->term() != state_.term() || core_->vote() != state_.vote()) {
    // The log keeps its order, so the vote is durable before any entry of its term.
    state_.set_term(core_->term());
    state_.set_vote(core_->vote());
    log_.Append({{FrameKind::kVote, id_, state_.term(), state_.vote()}}, executor_,
                [](const auto&) {});
  }
  ApplyCommitted();
  return absl::OkStatus();
}

absl::Status RaftGroup::Replay(const StoredFrame& stored) {
  const Frame& frame = stored.frame;
  if (frame.kind == FrameKind::kVote) {
    if (frame.term > state_.term() || (frame.term == state_.term() && frame.index != 0)) {
      state_.set_term(frame.term);
      state_.set_vote(frame.index);
    }
    return absl::OkStatus();
  }
  if (frame.index <= state_.applied_index()) return absl::OkStatus();
  const uint64_t expected = state_.applied_index() + unapplied_.size() + 1;
  if (frame.index != expected) {
    return absl::DataLossError(absl::StrCat("the log has lost entry ", expected, " of group ",
                                            Raw(id_), "; restore the data folder from a copy"));
  }
  unapplied_.push_back({.payload = frame.payload, .term = frame.term, .stored_at = stored.at});
  return absl::OkStatus();
}

void RaftGroup::Propose(Payload entry, Reply<uint64_t> reply) {
  // The proposals that are already queued on the executor go with this one.
  if (proposals_.empty()) executor_.Post([this] { SubmitProposals(); });
  proposals_.push_back({std::move(entry), std::move(reply)});
}

void RaftGroup::SubmitProposals() {
  std::vector<Entry> proposals = std::exchange(proposals_, {});
  if (const absl::Status status = core_->Submit(proposals.size(), executor_.Uptime());
      !status.ok()) {
    for (Entry& proposal : proposals) {
      if (proposal.reply) proposal.reply(status);
    }
    return;
  }
  const uint64_t first_index = state_.applied_index() + unapplied_.size() + 1;
  std::vector<Frame> frames;
  frames.reserve(proposals.size());
  for (Entry& entry : proposals) {
    entry.term = core_->term();
    frames.push_back(
        {FrameKind::kEntry, id_, entry.term, first_index + frames.size(), entry.payload});
    unapplied_.push_back(std::move(entry));
  }
  log_.Append(std::move(frames), executor_,
              [this, first_index](const auto& positions) { OnStored(first_index, positions); });
}

void RaftGroup::OnStored(uint64_t first_index, const std::vector<LogPosition>& positions) {
  size_t slot = first_index - state_.applied_index() - 1;
  for (const LogPosition position : positions) unapplied_[slot++].stored_at = position;
  core_->Persisted(first_index + positions.size() - 1, executor_.Uptime());
  ApplyCommitted();
}

void RaftGroup::ApplyCommitted() {
  std::vector<std::pair<Reply<uint64_t>, absl::StatusOr<uint64_t>>> results;
  for (; state_.applied_index() < core_->commit_index(); unapplied_.pop_front()) {
    Entry& entry = unapplied_.front();
    absl::StatusOr<uint64_t> result = machine_.Apply(entry.payload, entry.stored_at.value());
    state_.set_applied_index(state_.applied_index() + 1);
    state_.set_applied_term(entry.term);
    if (entry.reply) results.emplace_back(std::move(entry.reply), std::move(result));
  }
  machine_.AfterApplying();
  for (auto& [reply, result] : results) reply(std::move(result));
}

RaftGroup::Checkpoint RaftGroup::Capture() {
  CapturedState machine = machine_.Capture();
  Checkpoint checkpoint;
  checkpoint.state.save = [id = id_, state = state_,
                           save = std::move(machine.save)](Batch& batch) mutable {
    batch.Put(Key(Table::kGroups, {Raw(id)}), state);
    save(batch);
  };
  checkpoint.state.saved = [this, state = state_, saved = std::move(machine.saved)]() mutable {
    core_->Checkpointed(state, executor_.Uptime());
    if (saved) saved();
  };
  if (!unapplied_.empty()) checkpoint.first_unapplied = unapplied_.front().stored_at;
  return checkpoint;
}

}  // namespace tidings
