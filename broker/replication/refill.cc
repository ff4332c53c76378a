#include "broker/replication/refill.h"

#include <utility>

#include "broker/cluster/placement.h"
#include "common/log.h"

namespace tidings {
namespace {

constexpr absl::Duration kPauseAfterFailure = absl::Milliseconds(500);

}  // namespace

void Refill::Tick() {
  if (busy_ || group_.is_installing() || group_.executor().Uptime() < paused_until_) return;
  const std::optional<NodeId> source = group_.TakeRefillSource();
  if (IsMovedAway()) {
    LogInfo("dropping a replica that has been moved", {{"group", Raw(group_.id())}});
    Install({});
  } else if (source) {
    FetchImage(*source);
  } else if (const std::optional<uint64_t> hole = group_.tail().FirstHole()) {
    FetchEntry(*hole);
  }
}

// Only on a leader's word that a committed change has left this broker out. If it was added again
// since, it cannot be a voter without a later change in its log.
bool Refill::IsMovedAway() const {
  if (group_.id() == GroupId::kCatalog) return false;
  if (group_.applied_index() == 0 && !group_.machine().IsPrepared()) return false;
  const std::optional<ClusterView::Leader> leader = view_.LeadOf(group_.id());
  const std::map<uint64_t, stored::Members>& changes = group_.tail().changes();
  const uint64_t latest_change = changes.size() > 1 ? changes.rbegin()->first : 0;
  return leader && !leader->lead.changing() && FindReplica(leader->lead, view_.self()) == nullptr &&
         leader->lead.applied_index() >= std::max(latest_change, group_.applied_index()) &&
         !Includes(WantedMembers(*view_.roster(), group_.id()), view_.self());
}

void Refill::FetchEntry(uint64_t index) {
  const std::vector<NodeId> nodes = links_.Nodes();
  if (nodes.empty()) return;
  const NodeId source = nodes[asked_++ % nodes.size()];
  wire::EntryName name;
  name.set_index(index);
  name.set_term(group_.tail().TermOf(index));
  busy_ = true;
  links_.Call(source, wire::ENTRY, group_.id(), Parcel::Of(name),
              ReplyOn(group_.executor(), [this, source, name](absl::StatusOr<Parcel> copy) {
                busy_ = copy.ok();
                if (absl::IsOutOfRange(copy.status())) return FetchImage(source);
                if (!copy.ok()) return;
                LogWarning("replacing a damaged entry with another broker's copy",
                           {{"group", Raw(group_.id())}, {"index", name.index()}});
                group_.FillHole(name.index(), name.term(), copy->payloads.at(0), [this] {
                  busy_ = false;
                  Tick();
                });
              }));
}

void Refill::FetchImage(NodeId source) {
  busy_ = true;
  links_.Call(
      source, wire::IMAGE, group_.id(), {},
      ReplyOn(group_.executor(), [this, source](absl::StatusOr<Parcel> fetched) {
        if (!fetched.ok()) return Fail(fetched.status());
        const auto image = std::make_shared<wire::Image>(fetched->As<wire::Image>());
        const auto is_useful = [this, index = image->state().applied_index()] {
          return busy_ = index > group_.applied_index() && !group_.is_elected();
        };
        if (!is_useful()) return;
        LogInfo("refilling a replica", {{"group", Raw(group_.id())}, {"from", Raw(source)}});
        group_.machine().Prepare(*image, source,
                                 ReplyOn(group_.executor(), [=, this](const absl::Status& status) {
                                   if (!status.ok()) return Fail(status);
                                   if (is_useful()) Install(std::move(*image));
                                 }));
      }));
}

void Refill::Install(wire::Image image) {
  busy_ = true;
  group_.Install(std::move(image), [this] { busy_ = false; });
}

void Refill::Fail(const absl::Status& status) {
  LogWarning("cannot refill a replica yet",
             {{"group", Raw(group_.id())}, {"error", status.message()}});
  busy_ = false;
  paused_until_ = group_.executor().Uptime() + kPauseAfterFailure;
}

void Refill::ServeImage(Reply<Parcel> reply) {
  checkpointer_.RequestImage(group_.id(), group_.machine().RowPrefix(),
                             [reply = std::move(reply)](const auto& image) mutable {
                               image.ok() ? reply(Parcel::Of(*image)) : reply(image.status());
                             });
}

absl::StatusOr<Parcel> Refill::ServeEntry(const wire::EntryName& name) const {
  const RaftLog& tail = group_.tail();
  if (name.index() <= tail.base()) return absl::OutOfRangeError("the entry has been applied");
  if (tail.TermOf(name.index()) != name.term() || !tail.At(name.index()).payload) {
    return absl::NotFoundError("this broker does not have the entry");
  }
  return Parcel{.payloads = {tail.At(name.index()).payload}};
}

}  // namespace tidings
