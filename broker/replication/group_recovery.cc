#include "broker/replication/group_recovery.h"

#include <map>

#include "absl/strings/str_cat.h"

namespace tidings {
namespace {

absl::Status Lost(GroupId group, uint64_t index) {
  return absl::DataLossError(
      absl::StrCat("the data folder has lost entry ", index, " of group ", Raw(group)));
}

}  // namespace

absl::Status ReplayGroup(GroupId group, const RecoveredLog& log, stored::GroupState& state,
                         RaftLog& tail) {
  const LogPosition start{state.log_start().segment(), state.log_start().position()};
  const uint64_t applied = state.applied_index();
  // With gaps for now: the replay can begin amid entries that a later leader replaced.
  std::map<uint64_t, RaftLog::Entry> entries;
  for (const auto& [frame, at] : log.frames) {
    if (frame.group != group) continue;
    if (frame.kind == FrameKind::kVote) {
      if (frame.term > state.term() || (frame.term == state.term() && frame.index != 0)) {
        state.set_term(frame.term);
        state.set_vote(frame.index);
      }
    } else if (at < start) {
      continue;
    } else if (frame.kind == FrameKind::kBase) {
      if (frame.index > applied) return Lost(group, frame.index);
    } else if (frame.kind == FrameKind::kEntryCopy || frame.kind == FrameKind::kMembersCopy) {
      if (frame.index <= applied) continue;
      const FrameKind kind =
          frame.kind == FrameKind::kEntryCopy ? FrameKind::kEntry : FrameKind::kMembers;
      RaftLog::Entry& entry = entries[frame.index];
      // The original may be before the start of the replay.
      if (entry.term != frame.term) entry = {frame.term, kind, frame.payload, 0, at, at};
      if (!frame.payload) continue;
      entry.payload = frame.payload;
      entry.payload_at = at;
    } else {
      entries.erase(entries.lower_bound(frame.index), entries.end());
      if (frame.index <= applied) continue;
      entries[frame.index] = {frame.term, frame.kind, frame.payload, 0, at, at};
    }
  }

  tail.Reset(applied, state.applied_term(), state.members());
  for (auto& [index, entry] : entries) {
    if (index != tail.last() + 1) return Lost(group, tail.last() + 1);
    tail.Put(index, std::move(entry));
  }
  return absl::OkStatus();
}

}  // namespace tidings
