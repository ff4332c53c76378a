#pragma once

namespace tidings {

// The project's version, such as "0.1.0".
const char* Version();

}  // namespace tidings
