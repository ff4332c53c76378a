#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/strings/string_view.h"
#include "common/check.h"  // IWYU pragma: export
#include "google/protobuf/stubs/logging.h"

namespace tidings {

// Each program defines this, and CHECKs what has to hold for any input.
void Fuzz(absl::string_view input);

}  // namespace tidings

// NOLINTNEXTLINE(misc-definitions-in-headers): each program includes this file once.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const google::protobuf::LogSilencer quiet;  // It would report each string that is not UTF-8.
  tidings::Fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
