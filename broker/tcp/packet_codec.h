#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "broker/peers/network.h"

namespace tidings {

// A connection starts with this, whose last byte is the version. Packets follow, each as a
// PacketPrefix and then its pieces: a table of the 4-byte lengths of the header and each payload,
// the header, and the payloads. Numbers are little-endian.
inline constexpr absl::string_view kGreeting = "tidings-peers\n\x01";

struct PacketPrefix {
  uint32_t body_bytes;  // Of all the pieces.
  uint32_t payload_count;
  uint64_t body_checksum;    // XXH3 of each piece in turn, seeded with that of the one before.
  uint64_t prefix_checksum;  // XXH3 of the fields above.
};

inline constexpr size_t kMaxPacketBytes = 1 << 30;
inline constexpr size_t kMaxPayloads = 1 << 22;

size_t BodyBytes(const Packet& packet);

// Lays packets out for a gathered write. Not thread-safe.
class PacketEncoder {
 public:
  // The packets must be within the limits. The result points into them and into this, and lasts
  // until the next call.
  const std::vector<absl::string_view>& Encode(absl::Span<const Packet> packets, bool greet);

 private:
  void Add(absl::string_view piece);
  void Copy(absl::string_view piece);

  std::string copies_;
  std::vector<uint32_t> lengths_;
  std::vector<absl::string_view> parts_;
};

// Turns the bytes of one connection back into packets. Not thread-safe.
class PacketDecoder {
 public:
  PacketDecoder();

  // Where to read to, in this order: the rest of the piece in hand, and a buffer for what follows.
  std::array<absl::Span<char>, 2> Space();

  // Takes `count` bytes that were read into Space. After an error the connection is of no more use.
  absl::Status Consume(size_t count, absl::FunctionRef<void(Packet)> deliver);

 private:
  enum class Piece { kGreeting, kPrefix, kLengths, kHeader, kPayload };

  absl::Status FinishPiece(absl::FunctionRef<void(Packet)> deliver);
  absl::Status TakePrefix();
  absl::Status TakeLengths();
  void Expect(Piece piece, size_t length);

  std::string buffer_;
  Piece expected_ = Piece::kGreeting;
  std::string piece_;
  size_t filled_ = 0;

  PacketPrefix prefix_{};
  std::vector<uint32_t> lengths_;
  uint64_t checksum_ = 0;
  Packet packet_;
};

}  // namespace tidings
