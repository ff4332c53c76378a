#include "operator/kube/leader_election.h"

#include <memory>
#include <nlohmann/json.hpp>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/log.h"
#include "common/status_macros.h"
#include "operator/kube/instance_name.h"
#include "operator/loop/clock.h"

namespace tidings::kube {
namespace {

constexpr int kLeaseSeconds = 10;
constexpr absl::Duration kRenewDeadline = absl::Seconds(7);
constexpr absl::Duration kRetryPeriod = absl::Seconds(1);
constexpr absl::Duration kCheckPeriod = absl::Milliseconds(50);
constexpr absl::Duration kReleaseTimeout = absl::Seconds(2);

}  // namespace

LeaderElection::LeaderElection(Client& client, const std::string& name_space,
                               const std::string& name)
    : client_(client),
      collection_(absl::StrCat("/apis/coordination.k8s.io/v1/namespaces/", name_space, "/leases")),
      name_(name) {}

void LeaderElection::Run(const std::function<void(const std::stop_token&)>& lead) {
  // Renewing has its own thread, so that a call that hangs cannot prolong a term.
  std::jthread campaign([this] { Campaign(); });
  while (SleepFor(kCheckPeriod, client_.stop())) {
    if (!Leading()) continue;
    LogInfo("holding the Lease", {{"identity", InstanceName()}});
    {
      const std::jthread term(lead);
      while (Leading() && SleepFor(kCheckPeriod, client_.stop())) {
      }
    }
    if (!client_.stop().stop_requested()) LogWarning("lost the Lease, and stopped acting");
  }
  campaign.join();
  if (standing_by_) return;
  if (const absl::Status released = Release(); !released.ok()) {
    LogWarning("cannot hand the Lease back", {{"error", released.message()}});
  }
}

bool LeaderElection::Leading() const {
  return !standing_by_ && absl::ToUnixNanos(MonotonicNow()) < lead_until_nanos_;
}

void LeaderElection::Campaign() {
  do {
    const absl::Status status = TakeOrRenew();
    const bool outrun = absl::IsAborted(status) || absl::IsAlreadyExists(status);
    if (!status.ok() && !outrun && !client_.stop().stop_requested()) {
      LogWarning("cannot take or renew the Lease", {{"error", status.message()}});
    }
  } while (SleepFor(kRetryPeriod, client_.stop()));
}

absl::Status LeaderElection::TakeOrRenew() {
  const absl::Time start = MonotonicNow();
  const std::string path = absl::StrCat(collection_, "/", name_);
  const std::string now = MicroTime(absl::Now());
  Json spec = {{"holderIdentity", InstanceName()},
               {"leaseDurationSeconds", kLeaseSeconds},
               {"acquireTime", now},
               {"renewTime", now}};

  const absl::StatusOr<Json> lease = client_.Get(path);
  if (absl::IsNotFound(lease.status())) {
    RETURN_IF_ERROR(
        client_.Create(collection_, {{"metadata", {{"name", name_}}}, {"spec", spec}}).status());
  } else {
    RETURN_IF_ERROR(lease.status());
    const std::string version = StringAt(*lease, "metadata.resourceVersion");
    if (std::exchange(seen_version_, version) != version) seen_at_ = MonotonicNow();
    const std::string holder = StringAt(*lease, "spec.holderIdentity");
    if (holder == InstanceName()) {
      spec.erase("acquireTime");
    } else {
      standing_by_ = true;
      const absl::Duration duration = absl::Seconds(IntAt(*lease, "spec.leaseDurationSeconds"));
      if (!holder.empty() && start < seen_at_ + duration) return absl::OkStatus();
      spec["leaseTransitions"] = IntAt(*lease, "spec.leaseTransitions") + 1;
    }
    RETURN_IF_ERROR(client_.MergePatch(path, version, {{"spec", spec}}).status());
  }
  lead_until_nanos_ = absl::ToUnixNanos(start + kRenewDeadline);
  standing_by_ = false;
  return absl::OkStatus();
}

absl::Status LeaderElection::Release() const {
  const auto timeout = std::make_unique<std::stop_source>();
  const std::jthread timer([&](const std::stop_token& done) {
    if (SleepFor(kReleaseTimeout, done)) timeout->request_stop();
  });
  Client client = client_.WithStop(timeout->get_token());
  const std::string path = absl::StrCat(collection_, "/", name_);
  ASSIGN_OR_RETURN(const Json lease, client.Get(path));
  if (StringAt(lease, "spec.holderIdentity") != InstanceName()) return absl::OkStatus();
  return client
      .MergePatch(path, StringAt(lease, "metadata.resourceVersion"),
                  {{"spec", {{"holderIdentity", nullptr}}}})
      .status();
}

}  // namespace tidings::kube
