#include "operator/kube/leader_label.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "common/log.h"
#include "common/status_macros.h"
#include "operator/loop/backoff.h"
#include "operator/loop/clock.h"

namespace tidings::kube {
namespace {

constexpr char kLabel[] = "pubsub.tidings.dev/leader";

// A Lease does not fence, so a former holder's write may come late and need undoing.
constexpr absl::Duration kCheckInterval = absl::Seconds(5);

absl::Status SetLabel(Client& client, const std::string& pods, const Json& pod, const Json& value) {
  return client
      .MergePatch(absl::StrCat(pods, "/", StringAt(pod, "metadata.name")),
                  StringAt(pod, "metadata.resourceVersion"),
                  {{"metadata", {{"labels", {{kLabel, value}}}}}})
      .status();
}

absl::Status MoveLabel(Client& client, const std::string& pods, const std::string& lease,
                       const std::string& own_name) {
  ASSIGN_OR_RETURN(const Json labelled,
                   client.List(pods, {{"labelSelector", absl::StrCat(kLabel, "=", lease)}}));
  bool has_label = false;
  for (const Json& pod : At(labelled, "items")) {
    if (StringAt(pod, "metadata.name") == own_name) {
      has_label = true;
    } else {
      RETURN_IF_ERROR(SetLabel(client, pods, pod, nullptr));
    }
  }
  if (has_label) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Json own, client.Get(absl::StrCat(pods, "/", own_name)));
  return SetLabel(client, pods, own, lease);
}

}  // namespace

void KeepLeaderLabel(Client client, const std::string& name_space, const std::string& lease,
                     const std::string& pod) {
  const std::string pods = absl::StrCat("/api/v1/namespaces/", name_space, "/pods");
  Backoff backoff(absl::Milliseconds(50), kCheckInterval);
  absl::Status status;
  do {
    status = MoveLabel(client, pods, lease, pod);
    if (status.ok()) {
      backoff.Reset();
    } else if (!absl::IsAborted(status) && !client.stop().stop_requested()) {
      LogWarning("cannot label the operator's pod for its Service", {{"error", status.message()}});
    }
  } while (SleepFor(status.ok() ? kCheckInterval : backoff.Next(), client.stop()));
}

}  // namespace tidings::kube
