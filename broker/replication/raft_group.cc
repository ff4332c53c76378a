#include "broker/replication/raft_group.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "broker/cluster/placement.h"
#include "broker/replication/checkpointer.h"
#include "broker/replication/group_recovery.h"
#include "common/log.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

// Past this a follower drops entries, and gets them again once its disk has caught up.
constexpr size_t kMaxUnstoredBytes = 128 << 20;
constexpr absl::Duration kHandoverPatience = absl::Seconds(1);
constexpr size_t kInSyncTicks = 10;
// Further proposals wait, so that they do not queue ahead of heartbeats and a handover is brief.
constexpr size_t kMaxUnappliedBytes = 8 << 20;

absl::Status NotLeader() { return Declined("this broker does not lead the group"); }

// Every group begins at a checkpoint that holds nothing but its members.
stored::GroupState FirstState(const stored::Members& founders) {
  stored::GroupState state;
  state.set_term(1);
  state.set_applied_index(1);
  state.set_applied_term(1);
  *state.mutable_members() = founders;
  return state;
}

// A term of 0 stands for any.
bool Lacks(const RaftLog& log, const wire::RaftMessage::LogEnd& entry) {
  if (entry.index() <= log.base()) return false;
  return entry.index() > log.last() ||
         (entry.term() != 0 && entry.term() != log.TermOf(entry.index()));
}

}  // namespace

RaftGroup::RaftGroup(GroupId id, Executor& executor, const Parts& parts, StateMachine& machine)
    : id_(id),
      executor_(executor),
      parts_(parts),
      machine_(machine),
      writer_(id, executor, parts.log, tail_, std::bind_front(&RaftGroup::OnStored, this)),
      election_(parts.view.self() + Raw(id)) {}

absl::Status RaftGroup::Recover(Volume& volume, const RecoveredLog& log,
                                const stored::Members& founders) {
  ASSIGN_OR_RETURN(const bool found,
                   volume.database().Get(Key(Table::kGroups, {Raw(id_)}), state_));
  if (!found && Includes(founders, parts_.view.self())) state_ = FirstState(founders);
  RETURN_IF_ERROR(ReplayGroup(id_, log, state_, tail_));
  const std::optional<uint64_t> hole = tail_.FirstHole();
  // Other voters have a copy, or else will replace the entry.
  if (!hole || tail_.members().voters_size() > 1) return absl::OkStatus();
  const LogPosition at = tail_.At(*hole).payload_at;
  return volume.segments().Damaged(at.segment, absl::StrCat("is damaged at byte ", at.position));
}

void RaftGroup::Start() {
  if (applied_index() > 0) StartCore();
}

void RaftGroup::Found(const stored::Members& founders) {
  if (term() > 0 || installing_ || !Includes(founders, parts_.view.self())) return;
  state_ = FirstState(founders);
  tail_.Reset(state_.applied_index(), state_.applied_term(), founders);
  StartCore();
}

void RaftGroup::StartCore() {
  core_.emplace(parts_.view.self(), state_.term(), state_.vote(), tail_, executor_);
  LoseLeader();
  Advance();
}

void RaftGroup::OnPacket(MemberId from, const wire::RaftMessage& message,
                         std::vector<Payload> payloads) {
  if (message.to() != parts_.view.self() || installing_) return;
  if (message.has_refill() ? Lacks(tail_, message.refill()) : message.has_append() && !core_) {
    refill_source_ = NodeOf(from);
  }
  if (!core_) return;

  if (writer_.unsynced_bytes() > kMaxUnstoredBytes) payloads.clear();
  core_->Receive(from, message, payloads);
  StoreVote();
  if (message.has_append() && message.term() == term()) election_.OnLeaderHeard(executor_.Uptime());
  Advance();
}

void RaftGroup::OnPeerClosed(NodeId node) {
  if (core_ && core_->leader() != 0 && NodeOf(core_->leader()) == node) LoseLeader();
}

void RaftGroup::Tick() {
  const absl::Duration now = executor_.Uptime();
  if (is_elected()) {
    election_.OnLeaderHeard(now);
    core_->Tick();
    recent_commits_.push_back(core_->commit());
    if (recent_commits_.size() > kInSyncTicks) recent_commits_.pop_front();
    Advance();
    if (leads_) parts_.view.SetOwnLead(id_, Describe());
  } else if (core_ && election_.IsLeaderOverdue(now)) {
    LoseLeader();
  }
  if (core_) writer_.CopyIfStuck(applied_index());
  waiters_.Tick(is_elected(), now);
  machine_.Tick();
}

void RaftGroup::LoseLeader() {
  std::vector<MemberId> voters(tail_.members().voters().begin(), tail_.members().voters().end());
  std::erase(voters, core_->leader());
  // Each group has another order, so that the leaders spread out.
  const size_t place = std::ranges::find(voters, parts_.view.self()) - voters.begin();
  const size_t rank = voters.empty() ? 0 : (place + Raw(id_)) % voters.size();
  core_->ForgetLeader();
  election_.OnLeaderLost(static_cast<int>(rank), executor_.Uptime());
  SetElectionAlarm();
}

void RaftGroup::SetElectionAlarm() {
  const std::optional<absl::Duration> due = election_.due();
  if (!due || std::exchange(election_alarm_, due) == due) return;
  executor_.PostAfter(*due - executor_.Uptime(), [this, due] {
    if (election_alarm_ != due) return;
    election_alarm_.reset();
    if (!core_) return;
    if (election_.TakeTurn(executor_.Uptime())) {
      core_->ForgetLeader();
      core_->Campaign();
      Advance();
    }
    SetElectionAlarm();
  });
}

void RaftGroup::Propose(Payload entry, Reply<uint64_t> reply) {
  proposals_.emplace_back(std::move(entry), std::move(reply));
  leads_ ? SubmitSoon() : SubmitProposals();
}

// The proposals that are already queued on the executor go together.
void RaftGroup::SubmitSoon() {
  if (proposals_.empty() || std::exchange(submit_posted_, true)) return;
  executor_.Post([this] {
    submit_posted_ = false;
    SubmitProposals();
  });
}

void RaftGroup::SubmitProposals() {
  if (!leads_) {
    for (auto& [payload, reply] : std::exchange(proposals_, {})) {
      if (reply) reply(NotLeader());
    }
    return;
  }
  std::vector<RaftLog::Entry> entries;
  for (size_t bytes = tail_.BytesAfter(applied_index());
       bytes < kMaxUnappliedBytes && !proposals_.empty(); proposals_.pop_front()) {
    auto& [payload, reply] = proposals_.front();
    bytes += payload->size();
    entries.push_back({.payload = std::move(payload)});
    waiters_.AddProposal(tail_.last() + entries.size(), term(), std::move(reply));
  }
  if (entries.empty()) return;
  core_->Submit(std::move(entries));
  Advance();
}

void RaftGroup::ConfirmLead(Reply<uint64_t> reply) {
  if (!leads_) return reply(NotLeader());
  confirmations_.push_back({executor_.Uptime(), core_->commit(), std::move(reply)});
  if (std::exchange(ping_posted_, true)) return;
  executor_.Post([this] {
    ping_posted_ = false;
    if (!leads_) return;
    for (const auto& [member, follower] : core_->followers()) core_->Ping(member);
    Advance();
  });
}

void RaftGroup::AwaitApplied(uint64_t index, Done done) {
  if (index <= applied_index()) return done(absl::OkStatus());
  waiters_.AddReader(index, executor_.Uptime(), std::move(done));
}

void RaftGroup::ChangeMembers(const stored::Members& members) {
  CHECK(leads_ && tail_.members_index() <= applied_index());
  core_->Submit({{.kind = FrameKind::kMembers,
                  .payload = std::make_shared<const std::string>(members.SerializeAsString())}});
  Advance();
}

void RaftGroup::HandOver(MemberId member) {
  handover_ = {member, executor_.Uptime() + kHandoverPatience};
  Advance();
}

void RaftGroup::Advance() {
  StoreVote();
  // A new leader does not know what is committed until an entry of its own term is.
  if (core_->is_leader() && tail_.TermOf(tail_.last()) != term()) {
    core_->Submit({{.payload = std::make_shared<const std::string>()}});
  }
  writer_.WriteNew();
  SendPackets();
  ApplyThrough(core_->commit());
  FollowRole();
  AnswerConfirmations();
  TrimTail();
  if (id_ == GroupId::kCatalog) {
    // Every broker serves from its copy, so it should not wait for a heartbeat.
    for (const auto& [member, follower] : core_->followers()) {
      if (follower.told_commit < std::min(follower.match, core_->commit())) core_->Ping(member);
    }
  }
  SendPackets();
}

void RaftGroup::StoreVote() {
  if (core_->term() == state_.term() && core_->vote() == state_.vote()) return;
  election_.OnNewTerm(executor_.Uptime());
  SetElectionAlarm();
  state_.set_term(core_->term());
  state_.set_vote(core_->vote());
  // The log keeps its order, so the vote is durable before any entry of its term.
  ++unstored_votes_;
  parts_.log.Append({{FrameKind::kVote, id_, state_.term(), state_.vote()}}, executor_,
                    [this](const auto&) {
                      --unstored_votes_;
                      if (core_) SendPackets();
                    });
}

void RaftGroup::OnStored(uint64_t index) {
  if (!core_) return;
  core_->Persisted(index);
  Advance();
}

void RaftGroup::ApplyThrough(uint64_t last) {
  const uint64_t first = applied_index() + 1;
  for (uint64_t index = first; index <= last; ++index) {
    const RaftLog::Entry& entry = tail_.At(index);
    if (!entry.logged_at || !entry.payload) break;
    absl::StatusOr<uint64_t> result = 0;
    if (entry.kind == FrameKind::kMembers) {
      *state_.mutable_members() = tail_.changes().at(index);
    } else if (!entry.payload->empty()) {
      result = machine_.Apply(entry.payload, entry.payload_at);
    }
    state_.set_applied_index(index);
    state_.set_applied_term(entry.term);
    waiters_.OnApplied(index, entry.term, std::move(result));
  }
  if (applied_index() < first) return;
  machine_.AfterApplying();
  waiters_.Answer(applied_index());
  SubmitSoon();
}

void RaftGroup::FollowRole() {
  if (!core_->is_leader()) {
    handover_.reset();
    recent_commits_.clear();
    return SetLeading(false);
  }
  if (handover_ && !handover_->asked &&
      core_->followers().at(handover_->member).match == tail_.last()) {
    handover_->asked = true;
    core_->Transfer(handover_->member);
  }
  if (handover_ &&
      (handover_->asked ? !core_->is_transferring() : executor_.Uptime() > handover_->deadline)) {
    handover_.reset();
    handover_failed_at_ = executor_.Uptime();
  }
  SetLeading(!handover_ && (leads_ || applied_index() == tail_.last()));
}

void RaftGroup::SetLeading(bool leading) {
  if (std::exchange(leads_, leading) == leading) return;
  LogDebug(leading ? "leading" : "no longer leading", {{"group", Raw(id_)}, {"term", term()}});
  ++reign_;
  machine_.OnLeading(leading);
  parts_.view.SetOwnLead(id_, leading ? std::optional(Describe()) : std::nullopt);
  for (Confirmation& waiting : std::exchange(confirmations_, {})) waiting.reply(NotLeader());
  SubmitSoon();
}

void RaftGroup::AnswerConfirmations() {
  while (!confirmations_.empty() && confirmations_.front().asked_at <= core_->Confirmed()) {
    Confirmation confirmed = std::move(confirmations_.front());
    confirmations_.pop_front();
    confirmed.reply(confirmed.index);
  }
}

void RaftGroup::TrimTail() {
  core_->Compact(std::min(core_->Common(), applied_index()));
  while (parts_.tails.IsOver(counted_tail_bytes_, tail_.bytes()) &&
         tail_.base() < applied_index()) {
    core_->Compact(tail_.base() + 1);
  }
}

void RaftGroup::SendPackets() {
  if (unstored_votes_ > 0) return;
  for (RaftPacket& packet : core_->TakePackets()) {
    parts_.links.Send(NodeOf(packet.message.to()), wire::RAFT, id_,
                      Parcel::Of(packet.message, std::move(packet.payloads)));
  }
}

void RaftGroup::Install(wire::Image image, Task done) {
  const stored::GroupState base = image.state();
  const bool keeps_tail =
      base.applied_index() > 0 && tail_.TermOf(base.applied_index()) == base.applied_term();
  Rebase(
      base, keeps_tail, [this, image = std::move(image)] { machine_.Restore(image); },
      std::move(done));
}

void RaftGroup::TakeOver(Task done) {
  ApplyThrough(tail_.last());
  stored::GroupState base = state_;
  base.set_term(term() + 1);
  base.set_applied_index(applied_index() + 1);
  base.set_applied_term(base.term());
  base.mutable_members()->Clear();
  base.mutable_members()->add_voters(parts_.view.self());
  Rebase(
      base, /*keeps_tail=*/false, [] {}, std::move(done));
}

// The group is deaf and mute until a checkpoint holds its new state.
void RaftGroup::Rebase(const stored::GroupState& base, bool keeps_tail, Task restore, Task done) {
  CHECK(!installing_);
  installing_ = true;
  SetLeading(false);
  core_.reset();
  handover_.reset();
  waiters_.AbandonProposals();
  // The base may have been committed in that term. No leader of an earlier one may count on us.
  if (base.term() > term()) {
    state_.set_term(base.term());
    state_.set_vote(0);
  }

  Task resume = [this, done = std::move(done)]() mutable {
    // So that a restart notices if the index has lost that checkpoint.
    parts_.log.Append({{FrameKind::kBase, id_, term(), applied_index()}}, executor_,
                      [this, done = std::move(done)](const auto&) mutable {
                        installing_ = false;
                        refill_source_.reset();
                        Start();
                        waiters_.Answer(applied_index());
                        done();
                      });
  };
  parts_.log.Append({{FrameKind::kVote, id_, term(), state_.vote()}}, executor_,
                    [=, this, restore = std::move(restore),
                     resume = std::move(resume)](const auto& positions) mutable {
                      if (keeps_tail) {
                        tail_.DropThrough(base.applied_index());
                      } else {
                        tail_.Reset(base.applied_index(), base.applied_term(), base.members());
                        state_.mutable_log_start()->set_segment(positions[0].segment);
                        state_.mutable_log_start()->set_position(positions[0].position);
                      }
                      state_.set_applied_index(base.applied_index());
                      state_.set_applied_term(base.applied_term());
                      *state_.mutable_members() = base.members();
                      restore();
                      parts_.checkpointer.Request([this, resume = std::move(resume)]() mutable {
                        executor_.Post(std::move(resume));
                      });
                    });
}

void RaftGroup::FillHole(uint64_t index, uint64_t term, Payload payload, Task done) {
  if (!core_ || tail_.TermOf(index) != term) return done();
  parts_.log.Append({{FrameKind::kEntryCopy, id_, term, index, payload}}, executor_,
                    [=, this, done = std::move(done)](const auto& positions) mutable {
                      if (core_ && tail_.FirstHole() == index && tail_.TermOf(index) == term) {
                        tail_.FillHole(index, payload, positions[0]);
                        Advance();
                      }
                      done();
                    });
}

RaftGroup::Checkpoint RaftGroup::Capture() {
  CapturedState machine = machine_.Capture();
  Checkpoint checkpoint;
  checkpoint.state.save = [id = id_, state = state_,
                           save = std::move(machine.save)](Batch& batch) mutable {
    if (state.term() > 0) batch.Put(Key(Table::kGroups, {Raw(id)}), state);
    return save(batch);
  };
  checkpoint.state.saved = std::move(machine.saved);
  if (applied_index() < tail_.last()) {
    checkpoint.first_unapplied = tail_.At(applied_index() + 1).logged_at;
  }
  return checkpoint;
}

bool RaftGroup::IsCurrent() const {
  return leads_ && core_->Confirmed() > executor_.Uptime() - kLeaderSilence;
}

wire::Lead RaftGroup::Describe() const {
  wire::Lead lead;
  lead.set_group(Raw(id_));
  lead.set_term(term());
  lead.set_reign(reign_);
  lead.set_applied_index(applied_index());
  lead.set_changing(tail_.members_index() > applied_index());
  lead.set_roster_version(parts_.view.roster()->version());
  lead.set_applied_voters_end(Raw(NodeOf(std::ranges::max(state_.members().voters(), {}, NodeOf))) +
                              1);
  wire::Lead::Replica& own = *lead.add_replicas();
  own.set_member(parts_.view.self());
  own.set_voter(true);
  own.set_in_sync(true);
  const uint64_t commit = core_->commit();
  const uint64_t earlier_commit = recent_commits_.empty() ? commit : recent_commits_.front();
  for (const auto& [member, follower] : core_->followers()) {
    wire::Lead::Replica& replica = *lead.add_replicas();
    replica.set_member(member);
    replica.set_voter(Has(tail_.members().voters(), member));
    replica.set_in_sync(!follower.damaged &&
                        follower.confirmed > executor_.Uptime() - kLeaderSilence &&
                        follower.match >= std::max<uint64_t>(earlier_commit, 1));
    replica.set_lag_entries(commit - std::min(commit, follower.match));
  }
  return lead;
}

RaftGroup::Voters RaftGroup::StoringVoters() const {
  Voters voters;
  if (!leads_) return voters;
  const absl::Duration lately = executor_.Uptime() - kLeaderSilence;
  for (const MemberId voter : tail_.members().voters()) {
    const auto follower = core_->followers().find(voter);
    if (follower == core_->followers().end() ||
        (follower->second.confirmed > lately && follower->second.match >= tail_.base())) {
      voters.push_back(voter);
    }
  }
  return voters;
}

uint64_t RaftGroup::MatchOf(MemberId member) const { return core_->followers().at(member).match; }

}  // namespace tidings
