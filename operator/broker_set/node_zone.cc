#include "operator/broker_set/node_zone.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "common/log.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "operator/kube/persist.h"

namespace tidings {

absl::Status WriteNodeZone(kube::Client& client, const std::string& node, const std::string& file) {
  constexpr char kLabel[] = "topology.kubernetes.io/zone";
  // A pod never changes its node, so after a reboot its broker need not wait for the API server.
  if (std::ifstream(file).peek() > 0) return absl::OkStatus();

  std::string zone;
  RETURN_IF_ERROR(kube::Persist(client, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const kube::Json object, client.Get(absl::StrCat("/api/v1/nodes/", node)));
    const kube::Json& labels = kube::At(object, "metadata.labels");
    if (labels.is_object()) zone = labels.value(kLabel, "");
    return absl::OkStatus();
  }));
  if (zone.empty()) LogWarning("the node has no zone", {{"node", node}, {"label", kLabel}});

  if (!(std::ofstream(file) << zone << std::flush)) {
    return absl::UnavailableError(absl::StrCat("cannot write ", Quote(file), ": ",
                                               std::strerror(errno), "; choose another --file"));
  }
  return absl::OkStatus();
}

}  // namespace tidings
