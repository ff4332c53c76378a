#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace tidings::bench {

// The data of each message in a run: its sequence number, then random bytes that follow from that
// number, so that a delivery can be checked without keeping what was sent. Thread-safe.
class Payloads {
 public:
  static constexpr size_t kMinBytes = sizeof(uint64_t);

  explicit Payloads(size_t message_bytes);

  // Replaces `data` with the payload of message `sequence`.
  void Fill(uint64_t sequence, std::string& data) const;

  // The sequence number of `data`, or nothing if any byte is not what Fill would give.
  std::optional<uint64_t> Identify(absl::string_view data) const;

 private:
  absl::string_view Body(uint64_t sequence) const;

  const size_t body_bytes_;
  std::string pool_;
};

}  // namespace tidings::bench
