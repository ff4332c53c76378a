#include "operator/autoscale/autoscaler.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "common/quote.h"
#include "operator/loop/clock.h"

namespace tidings {
namespace {

constexpr int kWorkers = 4;

// Ages and cooldowns move with no event to say so.
constexpr absl::Duration kTurnInterval = absl::Milliseconds(500);

// How soon a change of replicas by someone else is seen.
constexpr absl::Duration kReadingLifetime = absl::Seconds(5);
constexpr absl::Duration kFailureLifetime = absl::Seconds(2);

// A shorter gap in the backlog is not worth a write to every manifest.
constexpr absl::Duration kUnknownGrace = absl::Seconds(3);

// One workload has one key, through whichever version of its API it is named.
std::string KeyOf(const kube::ObjectReference& workload) {
  const std::string group = workload.api_version.substr(0, workload.api_version.find('/') + 1);
  return absl::StrCat(workload.name_space, "/", group, workload.kind, "/", workload.name);
}

std::string Describe(const kube::ObjectReference& workload) {
  return absl::StrCat(workload.kind, " ", Quote(workload.name));
}

std::string Describe(const absl::StatusOr<Backlog>& backlog) {
  if (!backlog.ok()) return "the backlog is unknown";
  if (backlog->messages == 0) return "there is no backlog";
  return absl::StrCat("the backlog is ", backlog->messages, ", the oldest ",
                      absl::ToInt64Seconds(backlog->oldest_age), " s old");
}

AutoscaleReport ReportFailure(const absl::Status& failure) {
  if (absl::IsNotFound(failure)) {
    return {
        false, "TargetNotFound",
        absl::StrCat(failure.message(), "; create the workload, or correct autoscale.targetRef")};
  }
  return {false, "ScaleFailed", std::string(failure.message())};
}

}  // namespace

Autoscaler::Autoscaler(kube::Client& client, kube::EventRecorder& events,
                       const BacklogTable& backlogs, ReportListener on_report)
    : client_stop_(client.stop()),
      scales_(client),
      events_(events),
      backlogs_(backlogs),
      on_report_(std::move(on_report)),
      queue_(Backoff(absl::Milliseconds(5), kTurnInterval),
             [this](const std::string& key) { return TakeTurn(key); }) {}

void Autoscaler::Run(const std::stop_token& stop) {
  queue_.Run(kWorkers, stop);
  const std::lock_guard lock(mutex_);
  workloads_.clear();
  workload_of_subscription_.clear();
}

std::optional<AutoscaleReport> Autoscaler::Track(const std::string& subscription,
                                                 const kube::ObjectReference& manifest,
                                                 const Autoscale& spec) {
  const kube::ObjectReference target{spec.target_api_version, spec.target_kind, manifest.name_space,
                                     spec.target_name};
  const std::string key = KeyOf(target);
  const std::lock_guard lock(mutex_);
  const auto former = workload_of_subscription_.find(subscription);
  if (former != workload_of_subscription_.end() && former->second != key)
    ForgetLocked(subscription);
  workload_of_subscription_[subscription] = key;

  Workload& workload = workloads_[key];
  workload.reference = target;
  const auto [entry, added] = workload.sources.try_emplace(subscription);
  Source& source = entry->second;
  if (added) source.last_known = MonotonicNow();
  source.manifest = manifest;
  source.spec = spec;
  queue_.Add(key);
  return source.report;
}

void Autoscaler::Forget(const std::string& subscription) {
  const std::lock_guard lock(mutex_);
  ForgetLocked(subscription);
}

void Autoscaler::ForgetLocked(const std::string& subscription) {
  const auto entry = workload_of_subscription_.extract(subscription);
  if (entry.empty()) return;
  const auto workload = workloads_.find(entry.mapped());
  workload->second.sources.erase(subscription);
  if (workload->second.sources.empty()) workloads_.erase(workload);
}

void Autoscaler::OnBacklogChanged(const std::string& subscription) {
  const std::lock_guard lock(mutex_);
  const auto found = workload_of_subscription_.find(subscription);
  if (found != workload_of_subscription_.end()) queue_.Add(found->second);
}

Requeue Autoscaler::TakeTurn(const std::string& key) {
  std::unique_lock lock(mutex_);
  if (!workloads_.contains(key)) return Requeue::Never();
  const kube::ObjectReference reference = workloads_.at(key).reference;
  Reading reading = workloads_.at(key).reading;
  lock.unlock();

  reading = Adjust(key, reference, std::move(reading));

  lock.lock();
  if (!workloads_.contains(key) || client_stop_.stop_requested()) return Requeue::Never();
  Workload& workload = workloads_.at(key);
  if (absl::IsAborted(reading.scale.status())) {
    workload.reading = Reading();
    return Requeue::WithBackoff();
  }
  workload.reading = std::move(reading);
  UpdateReports(workload);
  return Requeue::After(kTurnInterval);
}

Autoscaler::Reading Autoscaler::Read(const kube::ObjectReference& workload) {
  absl::StatusOr<kube::Scale> scale = scales_.Get(workload);
  const absl::Duration lifetime = scale.ok() ? kReadingLifetime : kFailureLifetime;
  return {std::move(scale), MonotonicNow() + lifetime};
}

Autoscaler::Reading Autoscaler::Adjust(const std::string& key,
                                       const kube::ObjectReference& workload, Reading reading) {
  // A kept reading is enough to see that nothing needs doing, which is nearly always so.
  if (MonotonicNow() < reading.good_until &&
      (!reading.scale.ok() || !Decide(key, reading.scale->replicas))) {
    return reading;
  }
  reading = Read(workload);
  if (!reading.scale.ok()) return reading;
  std::optional<Decision> decision = Decide(key, reading.scale->replicas);
  if (!decision) return reading;

  if (absl::Status set = scales_.Set(*reading.scale, decision->replicas); !set.ok()) {
    return {std::move(set), MonotonicNow() + kFailureLifetime};
  }
  reading.scale->replicas = decision->replicas;
  events_.Record(std::move(decision->event));
  return reading;
}

std::optional<Autoscaler::Decision> Autoscaler::Decide(const std::string& key, int32_t replicas) {
  const std::lock_guard lock(mutex_);
  const auto workload = workloads_.find(key);
  if (workload == workloads_.end()) return std::nullopt;

  const absl::Time now = MonotonicNow();
  int32_t most = -1;
  const Source* decisive = nullptr;
  absl::StatusOr<Backlog> decisive_backlog;
  for (auto& [subscription, source] : workload->second.sources) {
    const absl::StatusOr<Backlog> backlog = backlogs_.Find(subscription, now);
    source.backlog_status = backlog.status();
    if (backlog.ok()) source.last_known = now;
    const int32_t wanted = source.planner.Plan(
        source.spec, replicas, backlog.ok() ? std::optional(*backlog) : std::nullopt, now);
    if (wanted <= most) continue;
    most = wanted;
    decisive = &source;
    decisive_backlog = backlog;
  }
  if (most == replicas) return std::nullopt;
  return Decision{
      .replicas = most,
      .event = {.regarding = decisive->manifest,
                .action = "Scale",
                .reason = "Scaled",
                .note = absl::StrCat("scaled ", Describe(workload->second.reference), " from ",
                                     replicas, " to ", most, ": ", Describe(decisive_backlog))}};
}

void Autoscaler::UpdateReports(Workload& workload) {
  for (auto& [subscription, source] : workload.sources) {
    std::optional<AutoscaleReport> report = source.report;
    if (!workload.reading.scale.ok()) {
      report = ReportFailure(workload.reading.scale.status());
    } else if (source.backlog_status.ok()) {
      report = {true, "Active", absl::StrCat("scaling ", Describe(workload.reference))};
    } else if (MonotonicNow() - source.last_known > kUnknownGrace) {
      report = {false, "BacklogUnknown",
                absl::StrCat(source.backlog_status.message(), "; nothing scales down meanwhile")};
    }
    if (std::exchange(source.report, report) != report) on_report_(subscription);
  }
}

}  // namespace tidings
