#include "cli/client/backlog_figures.h"

#include "cli/terminal/figures.h"
#include "common/proto_time.h"

namespace tidings::cli {

std::optional<v1::RegionBacklog> SumRegions(const v1::SubscriptionBacklog& backlog) {
  if (backlog.regions().empty()) return std::nullopt;
  v1::RegionBacklog sum;
  v1::MessageTotals& totals = *sum.mutable_totals();
  for (const v1::RegionBacklog& region : backlog.regions()) {
    sum.set_messages(sum.messages() + region.messages());
    sum.set_bytes(sum.bytes() + region.bytes());
    sum.set_leased_messages(sum.leased_messages() + region.leased_messages());
    sum.set_delayed_messages(sum.delayed_messages() + region.delayed_messages());
    totals.set_received(totals.received() + region.totals().received());
    totals.set_acked(totals.acked() + region.totals().acked());
    totals.set_expired(totals.expired() + region.totals().expired());
    totals.set_dead_lettered(totals.dead_lettered() + region.totals().dead_lettered());
    if (region.has_oldest_publish_time() &&
        (!sum.has_oldest_publish_time() ||
         FromProto(region.oldest_publish_time()) < FromProto(sum.oldest_publish_time()))) {
      *sum.mutable_oldest_publish_time() = region.oldest_publish_time();
    }
  }
  return sum;
}

std::string FormatOldest(const v1::RegionBacklog& backlog, absl::Time now) {
  if (!backlog.has_oldest_publish_time()) return "";
  return FormatAge(now - FromProto(backlog.oldest_publish_time()));
}

}  // namespace tidings::cli
