#include "e2e/bench/payloads.h"

#include <algorithm>
#include <cstring>
#include <random>

namespace tidings::bench {
namespace {

// Bodies are consecutive slices of a pool, which repeats too seldom for a compressor to notice.
// Its size is prime, so that each lap starts at other offsets.
constexpr size_t kPoolBytes = 33'554'393;

}  // namespace

Payloads::Payloads(size_t message_bytes)
    : body_bytes_(message_bytes - kMinBytes), pool_(kPoolBytes + body_bytes_, '\0') {
  std::generate(pool_.begin(), pool_.end(), std::mt19937_64());
}

void Payloads::Fill(uint64_t sequence, std::string& data) const {
  const absl::string_view body = Body(sequence);
  data.assign(reinterpret_cast<const char*>(&sequence), sizeof sequence);
  data.append(body.data(), body.size());
}

std::optional<uint64_t> Payloads::Identify(absl::string_view data) const {
  uint64_t sequence = 0;
  if (data.size() < sizeof sequence) return std::nullopt;
  std::memcpy(&sequence, data.data(), sizeof sequence);
  if (data.substr(sizeof sequence) != Body(sequence)) return std::nullopt;
  return sequence;
}

absl::string_view Payloads::Body(uint64_t sequence) const {
  return absl::string_view(pool_).substr(sequence * body_bytes_ % kPoolBytes, body_bytes_);
}

}  // namespace tidings::bench
