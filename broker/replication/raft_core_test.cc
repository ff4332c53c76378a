// One test for each guard that RaftCore puts around libraft.

#include "broker/replication/raft_core.h"

#include "broker/cluster/placement.h"
#include "gmock/gmock.h"

namespace tidings {
namespace {

using testing::ElementsAre;
using wire::RaftMessage;

struct Clock final : Executor {
  void Post(Task) override { FAIL(); }
  void PostAfter(absl::Duration, Task) override { FAIL(); }
  absl::Time Now() const override { return {}; }
  absl::Duration Uptime() const override { return uptime; }
  absl::Duration uptime;
};

stored::Members MembersOf(std::vector<MemberId> voters, std::vector<MemberId> learners = {}) {
  stored::Members members;
  members.mutable_voters()->Add(voters.begin(), voters.end());
  members.mutable_learners()->Add(learners.begin(), learners.end());
  return members;
}

RaftLog::Entry Command() { return {.payload = std::make_shared<const std::string>("x")}; }

RaftLog::Entry Change(const stored::Members& members) {
  return {.kind = FrameKind::kMembers,
          .payload = std::make_shared<const std::string>(members.SerializeAsString())};
}

// Members whose disks take no time.
class Raft : public testing::Test {
 protected:
  void Start(const stored::Members& members) {
    for (const auto* ids : {&members.voters(), &members.learners()}) {
      for (const MemberId id : *ids) {
        logs_[id].Reset(1, 1, members);
        Restart(id, 1);
      }
    }
  }

  void Restart(MemberId id, uint64_t term) {
    cores_.erase(id);
    cores_.try_emplace(id, id, term, 0, logs_[id], clock_);
  }

  // Carries packets among these members until none is left, and drops the others.
  void Exchange(const std::vector<MemberId>& among) {
    for (bool moved = true; std::exchange(moved, false);) {
      for (auto& [from, core] : cores_) {
        core.Persisted(logs_[from].last());
        for (const RaftPacket& packet : core.TakePackets()) {
          moved = true;
          if (Has(among, from) && Has(among, packet.message.to())) Deliver(from, packet);
        }
      }
    }
  }

  void Deliver(MemberId from, const RaftPacket& packet) {
    At(packet.message.to()).Receive(from, packet.message, packet.payloads);
  }

  void Elect(MemberId id, const std::vector<MemberId>& among) {
    for (const MemberId member : among) At(member).ForgetLeader();
    At(id).Campaign();
    Exchange(among);
    ASSERT_TRUE(At(id).is_leader());
    Commit(id, Command(), among);
  }

  void Commit(MemberId leader, RaftLog::Entry entry, const std::vector<MemberId>& among) {
    At(leader).Submit({std::move(entry)});
    Exchange(among);
  }

  void Tick(MemberId leader, const std::vector<MemberId>& among) {
    clock_.uptime += absl::Milliseconds(100);
    At(leader).Tick();
    Exchange(among);
  }

  RaftCore& At(MemberId id) { return cores_.at(id); }

  Clock clock_;
  std::map<MemberId, RaftLog> logs_;
  std::map<MemberId, RaftCore> cores_;
};

TEST_F(Raft, AChangeAmidABatchSurvivesTheLossOfALaterEntry) {
  Start(MembersOf({1, 2, 3}));
  Elect(1, {1, 2, 3});
  Commit(1, Command(), {1, 2});
  Commit(1, Change(MembersOf({1, 2, 3}, {4})), {1, 2});
  Commit(1, Change(MembersOf({1, 2, 3}, {4, 5})), {1});
  // It gets all three at once, and only the first two are committed.
  At(1).Submit({Command()});
  Exchange({1, 3});
  ASSERT_EQ(logs_[3].members().learners_size(), 2);

  Restart(1, At(1).term());
  Elect(3, {2, 3});
  Commit(3, Change(MembersOf({1, 2, 3})), {2, 3});
  EXPECT_EQ(At(3).commit(), logs_[3].last());
  EXPECT_EQ(At(3).followers().size(), 2);
}

TEST_F(Raft, ARefusedPreVoteTellsTheCandidateOfALaterTerm) {
  Start(MembersOf({1, 2, 3}));
  Elect(1, {1, 2, 3});
  Commit(1, Command(), {1, 2});
  // One has the longer log and the other the later term, so each refuses the other.
  Restart(3, 9);
  for (int round = 0; round < 2; ++round) {
    At(2).Campaign();
    Exchange({2, 3});
  }
  EXPECT_TRUE(At(2).is_leader());
}

TEST_F(Raft, ALearnerThatHasNotHeardOfItsPromotionVotes) {
  Start(MembersOf({1, 2, 3}, {4}));
  Elect(1, {1, 2, 3, 4});
  Commit(1, Change(MembersOf({1, 2, 3, 4})), {1, 2, 3});
  Elect(2, {2, 3, 4});
  EXPECT_EQ(At(2).commit(), logs_[2].last());
}

TEST_F(Raft, TheCommitIndexNeverGoesBack) {
  Start(MembersOf({1, 2, 3}));
  Elect(1, {1, 2, 3});
  Tick(1, {1, 2, 3});
  const uint64_t commit = At(2).commit();
  RaftPacket early;
  early.message.set_to(2);
  early.message.set_term(At(1).term());
  early.message.mutable_append()->set_previous_index(1);
  early.message.mutable_append()->set_previous_term(1);
  early.message.mutable_append()->set_commit(commit + 1);
  Deliver(1, early);
  EXPECT_EQ(At(2).commit(), commit);
}

TEST_F(Raft, MoreThanLibraftsDefaultOfEntriesGoOutAtOnce) {
  Start(MembersOf({1, 2}));
  Elect(1, {1, 2});
  At(1).Submit(std::vector(1000, Command()));
  EXPECT_EQ(At(1).TakePackets().at(0).payloads.size(), 1000);
}

TEST_F(Raft, ASoleVoterNeverLeadsTwiceInOneTerm) {
  Start(MembersOf({1}, {2}));
  const uint64_t term = At(1).term();
  Restart(1, term);
  EXPECT_TRUE(At(1).is_leader());
  EXPECT_GT(At(1).term(), term);
}

TEST_F(Raft, ACandidateThatIsCutOffKeepsItsTerm) {
  Start(MembersOf({1, 2, 3}));
  At(1).Campaign();
  for (const RaftPacket& packet : At(1).TakePackets()) Deliver(1, packet);
  Deliver(2, At(2).TakePackets().at(0));
  ASSERT_EQ(At(1).term(), 2);
  for (int i = 0; i < 5; ++i) At(1).Campaign();
  EXPECT_EQ(At(1).term(), 2);
}

TEST_F(Raft, AFollowerTakesEntriesThatStartBeforeItsBase) {
  Start(MembersOf({1, 2, 3}));
  Elect(1, {1, 2, 3});
  At(1).Submit({Command(), Command()});
  const RaftPacket packet = At(1).TakePackets().at(0);
  logs_[2].Reset(logs_[2].last() + 1, At(1).term(), MembersOf({1, 2, 3}));
  Restart(2, At(1).term());
  Deliver(1, packet);
  Exchange({1, 2});
  EXPECT_EQ(At(1).commit(), logs_[1].last());
}

TEST_F(Raft, AFollowerThatMissesOneTickIsSentNothingAgain) {
  Start(MembersOf({1, 2, 3}));
  Elect(1, {1, 2, 3});
  Tick(1, {1, 2});
  Commit(1, Command(), {1, 2});
  Tick(1, {1, 2});
  clock_.uptime += absl::Milliseconds(100);
  At(1).Tick();
  for (const RaftPacket& packet : At(1).TakePackets()) EXPECT_TRUE(packet.payloads.empty());
}

TEST_F(Raft, ALeaderStepsDownOnceAMajorityHasBeenSilent) {
  Start(MembersOf({1, 2, 3}));
  Elect(1, {1, 2, 3});
  while (clock_.uptime < kLeaderSilence) {
    ASSERT_TRUE(At(1).is_leader());
    Tick(1, {1});
  }
  Tick(1, {1});
  EXPECT_FALSE(At(1).is_leader());
}

TEST_F(Raft, AMemberWithADamagedEntryDoesNotStand) {
  Start(MembersOf({1, 2, 3}));
  logs_[1].Put(2, {.term = 1});
  Restart(1, 1);
  At(1).Campaign();
  EXPECT_THAT(At(1).TakePackets(), ElementsAre());
}

}  // namespace
}  // namespace tidings
