#include "broker/catalog/expiry.h"

#include "common/log.h"
#include "common/proto_time.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr absl::Duration kInterval = absl::Minutes(1);

// A subscription's use is stored this seldom, so it expires this much late rather than early. After
// a start, subscribers get as long to come back: they could not use a broker that was down.
constexpr absl::Duration kUseGrain = absl::Hours(1);

std::optional<stored::Change> DueChange(const Directory& directory,
                                        const stored::Resource& resource, absl::Time now,
                                        absl::Duration uptime) {
  if (resource.has_snapshot() && now >= FromProto(resource.snapshot().expire_time())) {
    return Deletion(resource);
  }
  const pubsub::ExpirationPolicy& policy = resource.subscription().expiration_policy();
  if (!policy.has_ttl()) return std::nullopt;
  const absl::Time last_use = directory.LastUse(resource);
  if (now - last_use > FromProto(policy.ttl()) + kUseGrain && uptime > kUseGrain) {
    return Deletion(resource);
  }
  if (last_use - absl::FromUnixMicros(resource.last_used_micros()) < kUseGrain) return std::nullopt;
  stored::Change change;
  *change.mutable_resource() = resource;
  change.mutable_resource()->set_last_used_micros(absl::ToUnixMicros(last_use));
  return change;
}

void Sweep(Executor& loop, const Directory& directory, Catalog& catalog) {
  const absl::Time now = loop.Now();
  const absl::Duration uptime = loop.Uptime();
  for (const ResourcePtr& resource : directory.All()) {
    if (!DueChange(directory, *resource, now, uptime)) continue;
    catalog.Submit(
        [resource, uptime](const PlanContext& context) -> Plan {
          // It may have been used or replaced while this waited for its turn.
          ASSIGN_OR_RETURN(const ResourcePtr current,
                           context.directory.Find(KindOf(*resource), NameOf(*resource)));
          std::optional<stored::Change> change =
              DueChange(context.directory, *current, context.now, uptime);
          if (!change) return absl::CancelledError();
          if (change->remove()) LogInfo("expiring", {{"resource", NameOf(*current)}});
          return *std::move(change);
        },
        [](const auto&) {});
  }
}

}  // namespace

void StartExpiringResources(Executor& loop, const Directory& directory, Catalog& catalog) {
  loop.PostAfter(kInterval, [&] {
    Sweep(loop, directory, catalog);
    StartExpiringResources(loop, directory, catalog);
  });
}

}  // namespace tidings
