#include "broker/simulation/replica_check.h"

#include <map>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "broker/catalog/catalog.pb.h"
#include "broker/cluster/placement.h"
#include "broker/partition/offset_set.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

// A record that cannot be read has no value. Another replica has it, or the clients would tell.
using Rows = std::map<std::string, std::optional<std::string>>;

// One set of acks can have several encodings.
std::string AcksIn(absl::string_view chunk) {
  OffsetSet acks;
  CHECK(acks.RestoreChunk(1, chunk).ok());
  std::string text;
  for (Offset at = 0; (at = acks.NextPresent(at + 1)) != OffsetSet::kNone;)
    absl::StrAppend(&text, at, " ");
  return text;
}

absl::StatusOr<Rows> RowsOf(Volume& volume, const RaftGroup& group) {
  Rows rows;
  RETURN_IF_ERROR(volume.database().ForEach(group.machine().RowPrefix(), [&](auto key, auto value) {
    // The group's own row has counters that each replica may round up for itself.
    const bool is_own =
        KeyNumbers(key) == 1 && (group.id() != GroupId::kCatalog || KeyNumber(key, 0) == 0);
    if (!is_own) rows[std::string(key)] = KeyNumbers(key) == 4 ? AcksIn(value) : std::string(value);
    return absl::OkStatus();
  }));
  const std::string keyed = Key(Table::kKeyRecords, {Raw(group.id())});
  RETURN_IF_ERROR(volume.database().ForEach(keyed, [&](auto key, auto value) {
    rows[std::string(key)] = std::string(value);
    return absl::OkStatus();
  }));
  SegmentReader reader(volume.segments());
  const std::string records = Key(Table::kRecords, {Raw(group.id())});
  RETURN_IF_ERROR(volume.database().ForEach(records, [&](auto key, auto value) {
    stored::Record record;
    RETURN_IF_ERROR(ParseRow(value, record));
    const absl::StatusOr<Payload> payload = reader.ReadPayload(PositionOf(record), record.length());
    rows[std::string(key)] = payload.ok() ? std::optional(**payload) : std::nullopt;
    return absl::OkStatus();
  }));
  return rows;
}

// The first key at which they differ.
std::optional<std::string> Difference(const Rows& left, const Rows& right) {
  const auto [one, other] = std::ranges::mismatch(left, right, [](const auto& a, const auto& b) {
    return a.first == b.first && (!a.second || !b.second || a.second == b.second);
  });
  if (one == left.end()) return other == right.end() ? std::nullopt : std::optional(other->first);
  return other == right.end() ? one->first : std::min(one->first, other->first);
}

}  // namespace

absl::Status CheckReplicasAgree(SimulatedCluster& cluster) {
  cluster.RunFor(absl::Milliseconds(1800));  // For the last entries to reach every checkpoint.
  for (uint32_t id = 0; id <= cluster.options().shards; ++id) {
    const std::optional<int> leader = cluster.LeaderOf(GroupId{id});
    if (!leader) return absl::InternalError(absl::StrCat("group ", id, " has lost its leader"));
    const RaftGroup& led = *cluster.broker(*leader)->node().groups()[id];
    ASSIGN_OR_RETURN(const Rows expected, RowsOf(cluster.broker(*leader)->volume(), led));
    for (const int node : cluster.RunningNodes()) {
      SimulatedBroker& broker = *cluster.broker(node);
      ASSIGN_OR_RETURN(const Rows rows, RowsOf(broker.volume(), *broker.node().groups()[id]));
      const bool is_member = Includes(led.tail().members(), broker.volume().identity().member_id());
      if (const auto key = Difference(rows, is_member ? expected : Rows())) {
        return absl::InternalError(absl::StrCat("broker ", node, " disagrees with group ", id,
                                                " on row ", absl::BytesToHexString(*key)));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace tidings
