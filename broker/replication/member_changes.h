#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "broker/storage/ids.h"
#include "broker/storage/storage.pb.h"

namespace tidings {

// The one change that takes a group from `current` towards `wanted` without weakening it, if there
// is one now. A newcomer is a learner until it is fit, and an old voter goes only after that.
// `is_fit` says whether a member is up to date and staying. The leader never removes itself.
std::optional<stored::Members> NextMembers(const stored::Members& current,
                                           const stored::Members& wanted, MemberId leader,
                                           absl::FunctionRef<bool(MemberId)> is_fit);

}  // namespace tidings
