#include "operator/kube/instance_name.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <random>

#include "absl/strings/str_cat.h"
#include "common/check.h"

namespace tidings::kube {

const std::string& InstanceName() {
  static const std::string kName = [] {
    std::array<char, HOST_NAME_MAX + 1> host{};
    CHECK(gethostname(host.data(), host.size()) == 0);
    return absl::StrCat(host.data(), "_", absl::Hex(std::random_device()()));
  }();
  return kName;
}

}  // namespace tidings::kube
