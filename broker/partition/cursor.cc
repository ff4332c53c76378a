#include "broker/partition/cursor.h"

#include <algorithm>

#include "broker/partition/entry.h"
#include "common/check.h"

namespace tidings {
namespace {

void EndLeases(const stored::Ack& ack, StoredLeases& leases) {
  Offset first = 0;
  Offset end = 0;
  ForEachAcked(ack, [&](Offset offset, uint32_t /*size*/) {
    if (offset != end) leases.End(std::exchange(first, offset), end);
    end = offset + 1;
  });
  leases.End(first, end);
}

}  // namespace

void Cursor::CompileFilter() {
  if (filter != nullptr || policy().filter().empty()) return;
  absl::StatusOr<Filter> parsed = Filter::Parse(policy().filter());
  CHECK(parsed.ok());  // The catalog has checked it.
  filter = std::make_shared<const Filter>(*std::move(parsed));
}

uint64_t Cursor::Remove(const stored::Ack& ack, Offset end) {
  const uint64_t before = acked.size();
  uint64_t bytes = state.acked_bytes();
  {
    OffsetSet::Adder adder(acked);
    ForEachAcked(ack, [&](Offset offset, uint32_t size) {
      if (offset < end && adder.Add(offset)) bytes += size;
    });
  }
  state.set_acked_bytes(bytes);
  failures.ForgetBelow(acked.floor());
  if (!leases.empty()) EndLeases(ack, leases);
  return acked.size() - before;
}

uint64_t Cursor::RemoveAllBelow(Offset offset) {
  const uint64_t before = acked.size();
  acked.AddAllBelow(offset);
  failures.ForgetBelow(acked.floor());
  leases.End(0, offset);
  return acked.size() - before;
}

void Cursor::Apply(const stored::LeaseChanges& changes) {
  for (const stored::LeaseRun& run : changes.granted()) {
    leases.Grant(StoredLeases::Run::Of(run));
    state.set_last_generation(std::max(state.last_generation(), run.generation()));
    // An ack with an earlier delivery's id may have got in first.
    for (Offset offset = run.first(); offset < run.first() + run.count(); ++offset) {
      if (acked.Contains(offset)) leases.End(offset, offset + 1);
    }
  }
  for (const stored::LeaseRun& run : changes.extended()) leases.Extend(StoredLeases::Run::Of(run));
  for (const stored::LeaseChanges::End& end : changes.ended()) {
    const Offset offset = end.offset();
    if (policy().exactly_once()) void_deliveries.Add(offset, end.generation());
    if (!acked.Contains(offset)) failures.Raise(offset, end.failures(), acked.floor());
    const StoredLeases::Run* lease = leases.Find(offset);
    if (lease != nullptr && lease->generation == end.generation()) leases.End(offset, offset + 1);
  }
}

void Cursor::StartEpoch() {
  state.set_epoch(state.epoch() + 1);
  state.clear_has_doubtful();
  failures = {};
  leases = {};
  void_deliveries = {};
}

}  // namespace tidings
