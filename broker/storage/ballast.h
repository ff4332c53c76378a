#pragma once

#include <cstdint>
#include <mutex>
#include <string>

namespace tidings {

// A file that only holds space, so that there is some to give up when the disk is full.
// Thread-safe.
class Ballast {
 public:
  // Takes over the file that an earlier run left.
  Ballast(std::string path, uint64_t full_bytes);

  // Frees a piece. False if none is left.
  bool Shrink();

  // Takes back as much as the disk can spare.
  void Regrow(uint64_t free_bytes);

 private:
  const std::string path_;
  const uint64_t full_bytes_;
  const uint64_t piece_bytes_;

  std::mutex mutex_;  // Guards all below, and the file.
  uint64_t bytes_ = 0;
  bool warned_ = false;
};

}  // namespace tidings
