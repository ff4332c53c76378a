#pragma once

namespace tidings {

// Logs the broken invariant and aborts.
[[noreturn]] void CheckFailed(const char* condition, const char* file, int line);

}  // namespace tidings

// For broken invariants, never for input. It stays on in release builds.
#define CHECK(condition)                                                                      \
  (__builtin_expect(!(condition), 0) ? ::tidings::CheckFailed(#condition, __FILE__, __LINE__) \
                                     : void())
