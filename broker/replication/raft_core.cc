#include "broker/replication/raft_core.h"

#include "absl/strings/str_cat.h"
#include "common/check.h"

// raft.h asserts on the size of anonymous structs, which C++ does not allow.
#define static_assert(...)
extern "C" {
#include <raft.h>
}
#undef static_assert

namespace tidings {
namespace {

// Peers are reached by member id, but libraft wants a distinct address for each.
std::string AddressOf(uint64_t member) { return absl::StrCat(member); }

// libraft takes over the configuration in it.
raft_snapshot_metadata MetadataOf(const stored::GroupState& state) {
  raft_snapshot_metadata metadata{};
  metadata.index = state.applied_index();
  metadata.term = state.applied_term();
  metadata.configuration_index = 1;
  raft_configuration_init(&metadata.configuration);
  for (const uint64_t voter : state.voters()) {
    CHECK(raft_configuration_add(&metadata.configuration, voter, AddressOf(voter).c_str(),
                                 RAFT_VOTER) == 0);
  }
  return metadata;
}

raft_entry CommandIn(uint64_t term) {
  raft_entry entry{};
  entry.term = term;
  entry.type = RAFT_COMMAND;
  return entry;
}

}  // namespace

RaftCore::RaftCore(uint64_t member, const stored::GroupState& state,
                   const std::vector<uint64_t>& tail_terms, absl::Duration now)
    : raft_(std::make_unique<raft>()), checkpoint_index_(state.applied_index()) {
  CHECK(state.voters_size() == 1 && state.voters(0) == member);
  CHECK(raft_init(raft_.get(), nullptr, nullptr, member, AddressOf(member).c_str()) == 0);
  raft_seed(raft_.get(), static_cast<unsigned>(member));

  std::vector<raft_entry> entries;
  entries.reserve(tail_terms.size());
  for (const uint64_t term : tail_terms) entries.push_back(CommandIn(term));
  raft_snapshot_metadata metadata = MetadataOf(state);
  raft_event event{};
  event.type = RAFT_START;
  event.start.term = state.term();
  event.start.voted_for = state.vote();
  event.start.metadata = &metadata;
  event.start.start_index = state.applied_index() + 1;
  event.start.entries = entries.data();
  event.start.n_entries = entries.size();
  CHECK(Step(event, now) == 0);

  // A lone voter needs no election, and so no timer.
  CHECK(raft_state(raft_.get()) == RAFT_LEADER);
  CHECK(raft_last_index(raft_.get()) == state.applied_index() + entries.size());
}

RaftCore::~RaftCore() { raft_close(raft_.get(), nullptr); }

absl::Status RaftCore::Submit(size_t count, absl::Duration now) {
  std::vector<raft_entry> entries(count, CommandIn(term()));
  entries[0].batch = entries.data();  // libraft insists on one, but never frees a submitted one.
  raft_event event{};
  event.type = RAFT_SUBMIT;
  event.submit.entries = entries.data();
  event.submit.n = entries.size();
  const int error = Step(event, now);
  return error == 0 ? absl::OkStatus() : absl::UnavailableError(raft_strerror(error));
}

void RaftCore::Persisted(uint64_t index, absl::Duration now) {
  raft_event event{};
  event.type = RAFT_PERSISTED_ENTRIES;
  event.persisted_entries.index = index;
  CHECK(Step(event, now) == 0);
}

void RaftCore::Checkpointed(const stored::GroupState& state, absl::Duration now) {
  if (std::exchange(checkpoint_index_, state.applied_index()) == state.applied_index()) return;
  raft_event event{};
  event.type = RAFT_SNAPSHOT;
  event.snapshot.metadata = MetadataOf(state);
  CHECK(Step(event, now) == 0);
}

uint64_t RaftCore::term() const { return raft_current_term(raft_.get()); }
uint64_t RaftCore::vote() const { return raft_voted_for(raft_.get()); }
uint64_t RaftCore::commit_index() const { return raft_commit_index(raft_.get()); }

int RaftCore::Step(raft_event& event, absl::Duration now) {
  event.time = absl::ToInt64Milliseconds(now);
  raft_update update{};
  const int error = raft_step(raft_.get(), &event, &update);
  CHECK(update.messages.n == 0);
  return error;
}

}  // namespace tidings
