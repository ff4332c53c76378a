#include "broker/catalog/expiry.h"

#include "common/log.h"
#include "common/proto_time.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr absl::Duration kInterval = absl::Minutes(1);

// A subscription's use is stored this seldom, so it expires this much late rather than early. After
// an election, subscribers get as long to come back: they could not use a cluster that was down.
constexpr absl::Duration kUseGrain = absl::Hours(1);

bool HasUnstoredUse(const Directory& directory, const stored::Resource& resource) {
  return resource.subscription().expiration_policy().has_ttl() &&
         directory.LastUse(resource) - absl::FromUnixMicros(resource.last_used_micros()) >=
             kUseGrain;
}

std::optional<stored::Change> DueChange(const Directory& directory,
                                        const stored::Resource& resource, absl::Time now,
                                        absl::Duration leading_for) {
  if (resource.has_snapshot() && now >= FromProto(resource.snapshot().expire_time())) {
    return Deletion(resource);
  }
  const pubsub::ExpirationPolicy& policy = resource.subscription().expiration_policy();
  if (!policy.has_ttl()) return std::nullopt;
  const absl::Time last_use = directory.LastUse(resource);
  if (now - last_use > FromProto(policy.ttl()) + kUseGrain && leading_for > kUseGrain) {
    return Deletion(resource);
  }
  if (!HasUnstoredUse(directory, resource)) return std::nullopt;
  stored::Change change;
  *change.mutable_resource() = resource;
  change.mutable_resource()->set_last_used_micros(absl::ToUnixMicros(last_use));
  return change;
}

}  // namespace

ResourceExpiry::ResourceExpiry(Catalog& catalog, Directory& directory, Links& links,
                               const ClusterView& view, const ClusterClock& clock)
    : catalog_(catalog), directory_(directory), links_(links), view_(view), clock_(clock) {
  links.Handle(wire::SUBSCRIPTIONS_USED, [this](const auto&, const Parcel& parcel, auto) {
    const auto used = parcel.As<wire::Names>();
    for (const std::string& name : used.names()) directory_.NoteUse(name, clock_.Now());
  });
  SweepLater();
}

void ResourceExpiry::SweepLater() {
  catalog_.group().executor().PostAfter(kInterval, [this] {
    catalog_.group().leads() ? Sweep() : ReportUses();
    SweepLater();
  });
}

void ResourceExpiry::Sweep() {
  const absl::Time now = clock_.Reached();
  const absl::Duration leading_for = catalog_.LeadingFor();
  for (const ResourcePtr& resource : directory_.All()) {
    if (!DueChange(directory_, *resource, now, leading_for)) continue;
    catalog_.Submit(
        [=](const PlanContext& context) -> Plan {
          // It may have been used or replaced while this waited for its turn.
          ASSIGN_OR_RETURN(const ResourcePtr current,
                           context.directory.Find(KindOf(*resource), NameOf(*resource)));
          std::optional<stored::Change> change =
              DueChange(context.directory, *current, now, leading_for);
          if (!change) return absl::CancelledError();
          if (change->remove()) LogInfo("expiring", {{"resource", NameOf(*current)}});
          return *std::move(change);
        },
        [](const auto&) {});
  }
}

void ResourceExpiry::ReportUses() {
  wire::Names used;
  for (const ResourcePtr& resource : directory_.All()) {
    if (HasUnstoredUse(directory_, *resource)) used.add_names(NameOf(*resource));
  }
  const std::optional<NodeId> leader = view_.LeaderOf(GroupId::kCatalog);
  if (!leader || used.names().empty()) return;
  links_.Send(*leader, wire::SUBSCRIPTIONS_USED, GroupId::kCatalog, Parcel::Of(used));
}

}  // namespace tidings
