#include "broker/replication/waiters.h"

#include <utility>

#include "broker/peers/parcel.h"

namespace tidings {
namespace {

// Long enough for an election.
constexpr absl::Duration kPatience = absl::Seconds(3);

}  // namespace

void Waiters::AddProposal(uint64_t index, uint64_t term, Reply<uint64_t> reply) {
  if (reply) proposals_.push_back({index, term, std::move(reply)});
}

void Waiters::AddReader(uint64_t index, absl::Duration now, Done done) {
  readers_.emplace(index, Reader{now, std::move(done)});
}

void Waiters::OnApplied(uint64_t index, uint64_t term, absl::StatusOr<uint64_t> result) {
  for (; !proposals_.empty(); proposals_.pop_front()) {
    Proposal& first = proposals_.front();
    if (first.index == index && first.term == term) {
      decided_.emplace_back(std::move(first.reply), std::move(result));
      return proposals_.pop_front();
    }
    if (first.index > index && first.term >= term) return;
    decided_.emplace_back(std::move(first.reply), Declined("the leader has changed"));
  }
}

void Waiters::Answer(uint64_t applied) {
  for (auto& [reply, result] : std::exchange(decided_, {})) reply(std::move(result));
  while (!readers_.empty() && readers_.begin()->first <= applied) {
    readers_.extract(readers_.begin()).mapped().done(absl::OkStatus());
  }
}

void Waiters::Tick(bool is_leader, absl::Duration now) {
  if (is_leader) last_led_ = now;
  if (now - last_led_ > kPatience) AbandonProposals();
  while (!readers_.empty() && now - readers_.begin()->second.since > kPatience) {
    readers_.extract(readers_.begin())
        .mapped()
        .done(absl::UnavailableError("this broker is behind the others; try again"));
  }
}

void Waiters::AbandonProposals() {
  for (Proposal& proposal : std::exchange(proposals_, {})) {
    proposal.reply(absl::UnavailableError(
        "the leader lost touch with the other brokers, so the outcome is unknown; try again"));
  }
}

}  // namespace tidings
