#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace tidings {

using TrustedRoots = std::shared_ptr<X509_STORE>;

// The system's certificate authorities and those in `extra_file`, unless that is empty. All
// connections share them: libcurl would parse the whole bundle for each.
absl::StatusOr<TrustedRoots> LoadTrustedRoots(const std::string& extra_file);

}  // namespace tidings
