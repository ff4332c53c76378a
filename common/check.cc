#include "common/check.h"

#include <cstdlib>

#include "common/log.h"

namespace tidings {

void CheckFailed(const char* condition, const char* file, int line) {
  LogError("broken invariant", {{"condition", condition}, {"file", file}, {"line", line}});
  std::abort();
}

}  // namespace tidings
