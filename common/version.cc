#include "common/version.h"

namespace tidings {

const char* Version() { return TIDINGS_VERSION; }

}  // namespace tidings
