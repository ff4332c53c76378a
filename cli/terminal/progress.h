#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "absl/time/time.h"

namespace tidings::cli {

// Reports on standard error how far long work has come: in place on a terminal, and otherwise as a
// line every few seconds. Short work shows nothing. Thread-safe.
class Progress {
 public:
  // Shows as "VERB 1,200 of 5,000 NOUNs".
  Progress(std::string verb, std::string noun, std::optional<int64_t> total = std::nullopt);
  ~Progress();

  void Advance(int64_t count = 1);

 private:
  const std::string verb_;
  const std::string noun_;
  const std::optional<int64_t> total_;
  const absl::Time start_;

  std::mutex mutex_;
  int64_t done_ = 0;
  absl::Time next_report_;
};

}  // namespace tidings::cli
