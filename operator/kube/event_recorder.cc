#include "operator/kube/event_recorder.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/log.h"
#include "operator/kube/instance_name.h"
#include "operator/loop/clock.h"

namespace tidings::kube {
namespace {

constexpr int kBurst = 25;
constexpr absl::Duration kRefill = absl::Minutes(5);
constexpr size_t kMaxQueued = 4096;
constexpr size_t kMaxNoteBytes = 1000;  // The server's 1 KiB, less room to mend a cut character.

}  // namespace

bool EventBudget::Take(const std::string& key, absl::Time now) {
  if (now >= next_sweep_) {
    std::erase_if(full_again_, [&](const auto& entry) { return entry.second <= now; });
    next_sweep_ = now + kRefill;
  }
  absl::Time& full_again = full_again_.try_emplace(key, now).first->second;
  const absl::Time after_this = std::max(full_again, now) + kRefill;
  if (after_this > now + kBurst * kRefill) return false;
  full_again = after_this;
  return true;
}

EventRecorder::EventRecorder(Client& client, std::string controller)
    : client_(client),
      controller_(std::move(controller)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void EventRecorder::Record(Event event) {
  (event.warning ? LogWarning : LogInfo)(event.reason, {{"kind", event.regarding.kind},
                                                        {"namespace", event.regarding.name_space},
                                                        {"name", event.regarding.name},
                                                        {"note", event.note}});
  const std::lock_guard lock(mutex_);
  // Budgets go by reason too, so that frequent scaling cannot hide a warning.
  const std::string budget = absl::StrCat(event.regarding.uid, "/", event.reason);
  if (queue_.size() >= kMaxQueued || !budget_.Take(budget, MonotonicNow())) return;
  queue_.emplace_back(std::move(event), absl::Now());
  queued_.notify_one();
}

void EventRecorder::Run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (queued_.wait(lock, stop, [this] { return !queue_.empty(); })) {
    const auto [event, time] = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    Post(event, time);
    lock.lock();
  }
}

void EventRecorder::Post(const Event& event, absl::Time time) {
  const ObjectReference& object = event.regarding;
  const Json body = {
      {"apiVersion", "events.k8s.io/v1"},
      {"kind", "Event"},
      {"metadata", {{"name", absl::StrCat(object.uid, ".", absl::Hex(absl::ToUnixNanos(time)))}}},
      {"eventTime", MicroTime(time)},
      {"reportingController", controller_},
      {"reportingInstance", InstanceName()},
      {"type", event.warning ? "Warning" : "Normal"},
      {"action", event.action},
      {"reason", event.reason},
      {"note", event.note.substr(0, kMaxNoteBytes)},
      {"regarding",
       {{"apiVersion", object.api_version},
        {"kind", object.kind},
        {"namespace", object.name_space},
        {"name", object.name},
        {"uid", object.uid}}}};
  const absl::Status posted =
      client_
          .Create(absl::StrCat("/apis/events.k8s.io/v1/namespaces/", object.name_space, "/events"),
                  body)
          .status();
  if (!posted.ok()) LogDebug("cannot post an event", {{"error", posted.message()}});
}

}  // namespace tidings::kube
