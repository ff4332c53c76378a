#include "broker/replication/raft_core.h"

#include <algorithm>
#include <deque>
#include <string>

#include "absl/strings/str_cat.h"
#include "broker/cluster/placement.h"
#include "common/check.h"

// raft.h asserts on the size of anonymous structs, which C++ does not allow.
#define static_assert(...)
extern "C" {
#include <raft.h>
}
#undef static_assert

namespace tidings {
namespace {

using wire::RaftMessage;

constexpr unsigned kMaxEntriesInFlight = 16'384;
// A long run of entries goes in several packets, so that other groups' can pass between them.
constexpr size_t kPacketBytes = 1 << 20;
// How often a member that is behind the log is told so.
constexpr unsigned kRefillReminderMillis = 300;
constexpr unsigned kNeverMillis = 1'000'000'000;
// Our messages carry every field of these versions.
constexpr unsigned char kVoteVersion = 2;

// With room below it, so that a timer can be set back.
raft_time TimeOf(absl::Duration uptime) {
  return absl::ToInt64Milliseconds(uptime + absl::Hours(1));
}

// In the order of the ids, because a leader keeps its followers' places when only a role changes.
raft_configuration ConfigurationOf(const stored::Members& members) {
  std::map<MemberId, int> roles;
  for (const MemberId voter : members.voters()) roles[voter] = RAFT_VOTER;
  for (const MemberId learner : members.learners()) roles[learner] = RAFT_STANDBY;
  raft_configuration configuration;
  raft_configuration_init(&configuration);
  for (const auto& [member, role] : roles) {
    // Peers are reached by member id, but libraft wants a distinct address for each.
    CHECK(raft_configuration_add(&configuration, member, absl::StrCat(member).c_str(), role) == 0);
  }
  return configuration;
}

// Entries as libraft takes them. It reads no payload but that of a change of members.
class LibraftEntries {
 public:
  ~LibraftEntries() {
    for (const raft_entry& entry : entries_) {
      if (entry.buf.base != nullptr) raft_free(entry.buf.base);
    }
  }

  void Add(const RaftLog::Entry& entry) {
    raft_entry& added = entries_.emplace_back();
    added.term = entry.term;
    added.type = RAFT_COMMAND;
    if (entry.kind != FrameKind::kMembers) return;
    stored::Members members;
    CHECK(members.ParseFromString(*entry.payload));
    raft_configuration configuration = ConfigurationOf(members);
    added.type = RAFT_CHANGE;
    CHECK(raft_configuration_encode(&configuration, &added.buf) == 0);
    raft_configuration_close(&configuration);
  }

  raft_entry* data() { return entries_.data(); }
  unsigned size() const { return entries_.size(); }

 private:
  std::vector<raft_entry> entries_;
};

bool IsSoleVoter(const stored::Members& members, MemberId member) {
  return members.voters_size() == 1 && members.voters(0) == member;
}

void SetLogEnd(raft_index index, raft_term term, RaftMessage::LogEnd& end) {
  end.set_index(index);
  end.set_term(term);
}

}  // namespace

RaftCore::RaftCore(MemberId self, uint64_t term, MemberId vote, RaftLog& log, const Executor& clock)
    : self_(self), log_(log), clock_(clock), raft_(std::make_unique<raft>()), commit_(log.base()) {
  CHECK(raft_init(raft_.get(), nullptr, nullptr, self, absl::StrCat(self).c_str()) == 0);
  raft_seed(raft_.get(), static_cast<unsigned>(self));
  raft_set_pre_vote(raft_.get(), true);
  raft_set_election_timeout(raft_.get(), absl::ToInt64Milliseconds(kLeaderSilence));
  raft_set_heartbeat_timeout(raft_.get(), kNeverMillis);
  raft_set_install_snapshot_timeout(raft_.get(), kRefillReminderMillis);
  raft_set_max_inflight_entries(raft_.get(), kMaxEntriesInFlight);

  LibraftEntries entries;
  for (uint64_t index = log.base() + 1; index <= log.last(); ++index) entries.Add(log.At(index));
  raft_snapshot_metadata metadata{.index = log.base(),
                                  .term = log.TermOf(log.base()),
                                  .configuration = ConfigurationOf(log.changes().begin()->second),
                                  .configuration_index = log.base()};
  // A sole voter would lead again in its old term, and could give a learner two different entries
  // of one index and term.
  const bool elects_itself = IsSoleVoter(log.members(), self);
  raft_event event{};
  event.type = RAFT_START;
  event.start = {.term = elects_itself ? term + 1 : term,
                 .voted_for = elects_itself ? self : vote,
                 .metadata = &metadata,
                 .start_index = log.base() + 1,
                 .entries = entries.data(),
                 .n_entries = entries.size()};
  Step(event);
}

RaftCore::~RaftCore() { raft_close(raft_.get(), nullptr); }

void RaftCore::Receive(MemberId from, const RaftMessage& message,
                       absl::Span<const Payload> payloads) {
  raft_message in{};
  switch (message.type_case()) {
    case RaftMessage::kAppend:
      return ReceiveAppend(from, message, payloads);
    case RaftMessage::kAppendResult:
      return ReceiveAppendResult(from, message);
    case RaftMessage::kVote:
      return ReceiveVote(from, message);
    case RaftMessage::kVoteResult:
      // In any other state libraft reads the candidate's part of a union.
      if (raft_->state != RAFT_CANDIDATE) return;
      in.type = RAFT_REQUEST_VOTE_RESULT;
      in.request_vote_result.version = kVoteVersion;
      in.request_vote_result.term = message.term();
      in.request_vote_result.vote_granted = message.vote_result().granted();
      in.request_vote_result.pre_vote = message.vote_result().pre_vote();
      return Deliver(from, in);
    case RaftMessage::kTimeoutNow:
      if (log_.FirstHole() || message.term() != term()) return;
      in.type = RAFT_TIMEOUT_NOW;
      in.timeout_now.term = message.term();
      in.timeout_now.last_log_index = message.timeout_now().index();
      in.timeout_now.last_log_term = message.timeout_now().term();
      return Deliver(from, in);
    case RaftMessage::kRefill:  // An image is installed outside libraft, which then starts anew.
    case RaftMessage::TYPE_NOT_SET:
      return;
  }
}

void RaftCore::ReceiveAppend(MemberId from, const RaftMessage& message,
                             absl::Span<const Payload> payloads) {
  const RaftMessage::Append& append = message.append();
  if (message.term() < term()) {
    // libraft's own answer would have an uninitialised index.
    AddPacket(from, term()).message.mutable_append_result();
    return;
  }
  if (std::exchange(heard_term_, message.term()) != message.term()) heard_stamp_ = 0;
  heard_stamp_ = std::max(heard_stamp_, append.stamp());
  heard_common_ = append.common();

  // What precedes the base is committed, so every leader has the same. libraft would reject it.
  uint64_t previous = std::max(append.previous_index(), log_.base());
  uint64_t previous_term =
      previous == append.previous_index() ? append.previous_term() : log_.TermOf(previous);
  size_t next = std::min<uint64_t>(previous - append.previous_index(), payloads.size());
  const auto changes_members = [&](size_t i) { return Has(append.changes(), i); };
  do {
    // libraft takes a change of members to be at the index of the first entry that is new to it.
    std::vector<RaftLog::Entry> entries;
    do {
      if (next == payloads.size()) break;
      entries.push_back({append.terms(static_cast<int>(next)),
                         changes_members(next) ? FrameKind::kMembers : FrameKind::kEntry,
                         payloads[next]});
    } while (!changes_members(++next));
    const bool matches = log_.TermOf(previous) == previous_term;
    // One change implies that the one before is committed, and libraft remembers only two.
    if (matches && !entries.empty() && entries[0].kind == FrameKind::kMembers) {
      CommitMembers(previous);
    }
    const uint64_t last_term = entries.empty() ? previous_term : entries.back().term;

    LibraftEntries theirs;
    for (const RaftLog::Entry& entry : entries) theirs.Add(entry);
    if (!entries.empty()) theirs.data()->batch = raft_malloc(1);
    raft_message in{};
    in.type = RAFT_APPEND_ENTRIES;
    in.append_entries = {.version = 0,
                         .term = message.term(),
                         .prev_log_index = previous,
                         .prev_log_term = previous_term,
                         .leader_commit = append.commit(),
                         .entries = theirs.data(),
                         .n_entries = theirs.size()};
    Deliver(from, in, absl::MakeSpan(entries));
    if (!matches) return;
    previous += entries.size();
    previous_term = last_term;
  } while (next < payloads.size());
}

void RaftCore::ReceiveAppendResult(MemberId from, const RaftMessage& message) {
  const RaftMessage::AppendResult& result = message.append_result();
  raft_message in{};
  in.type = RAFT_APPEND_ENTRIES_RESULT;
  in.append_entries_result.term = message.term();
  in.append_entries_result.rejected = result.rejected();
  in.append_entries_result.last_log_index = result.last_index();
  if (const auto it = followers_.find(from); it != followers_.end() && message.term() == term()) {
    Follower& follower = it->second;
    follower.damaged = result.damaged();
    if (result.stamp() > 0) {
      follower.confirmed = std::max(follower.confirmed, absl::Microseconds(result.stamp() - 1));
    }
    // libraft never goes back below what a member has stored, and would stall if it were told to.
    // Either this is a late message, or a learner has dropped its replica and is getting another.
    if (result.rejected() > 0 && result.rejected() <= follower.match) {
      return SetLogEnd(follower.match, 0, *AddPacket(from, term()).message.mutable_refill());
    }
    if (result.rejected() > 0) {
      in.append_entries_result.last_log_index = std::max(result.last_index(), follower.match);
    }
  }
  probing_ = result.rejected() > 0;
  Deliver(from, in);
  probing_ = false;
}

void RaftCore::ReceiveVote(MemberId from, const RaftMessage& message) {
  raft_message in{};
  in.type = RAFT_REQUEST_VOTE;
  in.request_vote = {.version = kVoteVersion,
                     .term = message.term(),
                     .candidate_id = from,
                     .last_log_index = message.vote().log().index(),
                     .last_log_term = message.vote().log().term(),
                     .disrupt_leader = message.vote().disrupt_leader(),
                     .pre_vote = message.vote().pre_vote()};
  // libraft lets only voters vote. But a learner that is asked has been promoted without hearing of
  // it yet, and the group may have no majority without it.
  const absl::Span<raft_server> servers(raft_->configuration.servers, raft_->configuration.n);
  const auto own = std::ranges::find(servers, self_, &raft_server::id);
  const bool is_learner = own != servers.end() && own->role == RAFT_STANDBY;
  if (is_learner) own->role = RAFT_VOTER;
  Deliver(from, in);
  if (is_learner) own->role = RAFT_STANDBY;
}

void RaftCore::Deliver(MemberId from, raft_message& message, absl::Span<RaftLog::Entry> entries) {
  const std::string address = absl::StrCat(from);
  message.server_id = from;
  message.server_address = address.c_str();
  raft_event event{};
  event.type = RAFT_RECEIVE;
  event.receive.message = &message;
  Step(event, entries);
}

void RaftCore::Persisted(uint64_t index) {
  if (index <= raft_->last_stored) return;
  raft_event event{};
  event.type = RAFT_PERSISTED_ENTRIES;
  event.persisted_entries.index = index;
  Step(event);
}

void RaftCore::Compact(uint64_t index) {
  if (index <= log_.base()) return;
  raft_event event{};
  event.type = RAFT_SNAPSHOT;
  event.snapshot.metadata.index = index;
  event.snapshot.metadata.term = log_.TermOf(index);
  Step(event);
  log_.DropThrough(index);
}

void RaftCore::ForgetLeader() {
  if (raft_->state == RAFT_FOLLOWER) raft_->follower_state.current_leader.id = 0;
}

void RaftCore::Campaign() {
  // A leader has to be able to send any of its entries.
  if (is_leader() || !Has(log_.members().voters(), self_) || log_.FirstHole() ||
      raft_->last_stored < log_.last()) {
    return;
  }
  if (IsSoleVoter(log_.members(), self_)) {
    ++raft_->current_term;
    raft_->voted_for = self_;
  }
  if (raft_->state == RAFT_CANDIDATE) {
    // Or one that is cut off would raise its term at each try, and depose the leader on its return.
    raft_->candidate_state.in_pre_vote = true;
    raft_->candidate_state.disrupt_leader = false;
  }
  raft_->election_timer_start = 0;
  raft_event event{};
  event.type = RAFT_TIMEOUT;
  Step(event);
}

void RaftCore::Submit(std::vector<RaftLog::Entry> entries) {
  LibraftEntries theirs;
  for (RaftLog::Entry& entry : entries) {
    entry.term = term();
    theirs.Add(entry);
  }
  theirs.data()->batch = theirs.data();  // libraft insists on one, but never frees a submitted one.
  raft_event event{};
  event.type = RAFT_SUBMIT;
  event.submit = {.entries = theirs.data(), .n = theirs.size()};
  Step(event, absl::MakeSpan(entries));
}

void RaftCore::Tick() {
  // libraft sends everything again to a follower that has not answered since this time, which it
  // would set to that of the last tick.
  raft_->election_timer_start = TimeOf(std::max(*elected_at_, clock_.Uptime() - kLeaderSilence));
  raft_set_heartbeat_timeout(raft_.get(), 0);
  probing_ = true;
  raft_event event{};
  event.type = RAFT_TIMEOUT;
  Step(event);
  probing_ = false;
  raft_set_heartbeat_timeout(raft_.get(), kNeverMillis);
}

void RaftCore::Ping(MemberId member) {
  if (const uint64_t match = followers_.at(member).match; match >= log_.base()) {
    AddAppend(member, match);
  }
}

void RaftCore::Transfer(MemberId member) {
  // Any sooner, libraft would tell it to stand at its next answer, and it would refuse.
  CHECK(followers_.at(member).match == log_.last());
  raft_event event{};
  event.type = RAFT_TRANSFER;
  event.transfer.server_id = member;
  Step(event);
}

absl::Duration RaftCore::Confirmed() const {
  std::vector<absl::Duration> times;
  for (const MemberId voter : log_.members().voters()) {
    times.push_back(voter == self_ ? absl::InfiniteDuration() : followers_.at(voter).confirmed);
  }
  std::ranges::sort(times, std::greater());
  return times[times.size() / 2];
}

uint64_t RaftCore::Common() const {
  if (!is_leader()) return heard_common_;
  uint64_t common = log_.last();
  for (const auto& [member, follower] : followers_) common = std::min(common, follower.match);
  return common;
}

bool RaftCore::is_leader() const { return raft_->state == RAFT_LEADER; }
bool RaftCore::is_transferring() const { return raft_transferee(raft_.get()) != 0; }
uint64_t RaftCore::term() const { return raft_current_term(raft_.get()); }
MemberId RaftCore::vote() const { return raft_voted_for(raft_.get()); }

MemberId RaftCore::leader() const {
  if (is_leader()) return self_;
  return raft_->state == RAFT_FOLLOWER ? raft_->follower_state.current_leader.id : 0;
}

void RaftCore::Step(raft_event& event, absl::Span<RaftLog::Entry> entries) {
  event.time = TimeOf(clock_.Uptime());
  raft_update update{};
  CHECK(raft_step(raft_.get(), &event, &update) == 0);

  if ((update.flags & (RAFT_UPDATE_ENTRIES)) != 0 && entries.empty()) {
    raft_free(update.entries.batch->buf.base);  // A new leader's barrier.
    log_.Put(update.entries.index,
             {term(), FrameKind::kEntry, std::make_shared<const std::string>()});
  } else if ((update.flags & (RAFT_UPDATE_ENTRIES)) != 0) {
    CHECK(update.entries.index > commit_);
    // It frees a received batch only if it takes none of it.
    if (event.type == RAFT_RECEIVE) raft_free(event.receive.message->append_entries.entries->batch);
    uint64_t index = update.entries.index;
    for (RaftLog::Entry& entry : entries.last(update.entries.n))
      log_.Put(index++, std::move(entry));
  }
  commit_ = std::max<uint64_t>(commit_, raft_commit_index(raft_.get()));  // Its own can go back.
  UpdateFollowers();
  for (unsigned i = 0; i < update.messages.n; ++i) Send(update.messages.batch[i]);
  CommitMembers(commit_);
}

void RaftCore::CommitMembers(uint64_t through) {
  const uint64_t index = raft_->configuration_uncommitted_index;
  if (index == 0 || index > through) return;
  raft_event event{};
  event.type = RAFT_CONFIGURATION;
  event.configuration = {.index = index, .conf = ConfigurationOf(log_.changes().at(index))};
  Step(event);
}

void RaftCore::UpdateFollowers() {
  if (!is_leader()) {
    elected_at_.reset();
    return followers_.clear();
  }
  if (!elected_at_) elected_at_ = clock_.Uptime();
  const stored::Members& members = log_.members();
  std::erase_if(followers_, [&](const auto& item) { return !Includes(members, item.first); });
  for (const auto* ids : {&members.voters(), &members.learners()}) {
    for (const MemberId member : *ids) {
      if (member == self_) continue;
      raft_index match = 0;
      CHECK(raft_match_index(raft_.get(), member, &match) == 0);
      followers_[member].match = match;
    }
  }
}

void RaftCore::Send(const raft_message& message) {
  const MemberId to = message.server_id;
  if (to == 0) return;  // The leader that was forgotten.
  switch (message.type) {
    case RAFT_APPEND_ENTRIES: {
      uint64_t index = message.append_entries.prev_log_index;
      // A probe may well be in vain, so it gets one packet, and a silent member an empty one.
      const bool silent =
          clock_.Uptime() - std::max(followers_.at(to).confirmed, *elected_at_) > kLeaderSilence;
      const uint64_t last = index + (probing_ && silent ? 0 : message.append_entries.n_entries);
      do {
        RaftPacket& packet = AddAppend(to, index);
        RaftMessage::Append& append = *packet.message.mutable_append();
        for (size_t bytes = 0; index < last && bytes < kPacketBytes;) {
          const RaftLog::Entry& entry = log_.At(++index);
          if (entry.kind == FrameKind::kMembers) append.add_changes(append.terms_size());
          append.add_terms(entry.term);
          packet.payloads.push_back(entry.payload);
          bytes += entry.payload->size();
        }
        followers_.at(to).told_commit = std::min(commit_, index);
      } while (index < last && !probing_);
      return;
    }
    case RAFT_APPEND_ENTRIES_RESULT: {
      const raft_append_entries_result& theirs = message.append_entries_result;
      auto& result = *AddPacket(to, theirs.term).message.mutable_append_result();
      result.set_rejected(theirs.rejected);
      result.set_damaged(log_.FirstHole().has_value());
      result.set_last_index(theirs.last_log_index);
      if (heard_term_ == theirs.term) result.set_stamp(heard_stamp_);
      return;
    }
    case RAFT_REQUEST_VOTE: {
      const raft_request_vote& theirs = message.request_vote;
      RaftMessage::Vote& vote = *AddPacket(to, theirs.term).message.mutable_vote();
      SetLogEnd(theirs.last_log_index, theirs.last_log_term, *vote.mutable_log());
      vote.set_pre_vote(theirs.pre_vote);
      vote.set_disrupt_leader(theirs.disrupt_leader);
      return;
    }
    case RAFT_REQUEST_VOTE_RESULT: {
      const raft_request_vote_result& theirs = message.request_vote_result;
      // A refused pre-vote only echoes the candidate's term, which would never learn of a higher.
      const uint64_t shown = std::max<uint64_t>(theirs.term, theirs.vote_granted ? 0 : term());
      auto& result = *AddPacket(to, shown).message.mutable_vote_result();
      result.set_granted(theirs.vote_granted);
      result.set_pre_vote(theirs.pre_vote);
      return;
    }
    case RAFT_INSTALL_SNAPSHOT:
      return SetLogEnd(log_.base(), log_.TermOf(log_.base()),
                       *AddPacket(to, term()).message.mutable_refill());
    case RAFT_TIMEOUT_NOW:
      return SetLogEnd(message.timeout_now.last_log_index, message.timeout_now.last_log_term,
                       *AddPacket(to, term()).message.mutable_timeout_now());
  }
}

RaftPacket& RaftCore::AddAppend(MemberId to, uint64_t previous_index) {
  RaftPacket& packet = AddPacket(to, term());
  RaftMessage::Append& append = *packet.message.mutable_append();
  append.set_previous_index(previous_index);
  append.set_previous_term(log_.TermOf(previous_index));
  append.set_commit(commit_);
  append.set_common(Common());
  // Rounded up, and never 0, which means none.
  append.set_stamp(absl::ToInt64Microseconds(absl::Ceil(clock_.Uptime(), absl::Microseconds(1))) +
                   1);
  followers_.at(to).told_commit = std::min(commit_, previous_index);
  return packet;
}

RaftPacket& RaftCore::AddPacket(MemberId to, uint64_t term) {
  RaftPacket& packet = packets_.emplace_back();
  packet.message.set_to(to);
  packet.message.set_term(term);
  return packet;
}

}  // namespace tidings
