#pragma once

#include <string>

namespace tidings::kube {

// One namespaced object. `uid` may be empty where any object of that name will do.
struct ObjectReference {
  std::string api_version;
  std::string kind;
  std::string name_space;
  std::string name;
  std::string uid = {};
};

}  // namespace tidings::kube
