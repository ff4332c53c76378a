#pragma once

namespace tidings::cli {

// The label that marks the temporary subscription of a `tail`.
inline constexpr char kTailLabel[] = "tidings-temporary";

}  // namespace tidings::cli
