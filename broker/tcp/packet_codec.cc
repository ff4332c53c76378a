#include "broker/tcp/packet_codec.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "common/status_macros.h"

namespace tidings {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(PacketPrefix) == 24);

// Copying a smaller piece costs less than giving it a place of its own in the write.
constexpr size_t kCopyBelowBytes = 4 << 10;

// What a burst needed beyond this is given back.
constexpr size_t kKeptCopyBytes = 4 << 20;

constexpr size_t kBufferBytes = 64 << 10;

// A large payload is often followed by another, of which little should go through the buffer.
constexpr size_t kLargePayloadBytes = 32 << 10;
constexpr size_t kBytesAfterLargePayload = 2 << 10;

uint64_t Checksum(absl::string_view piece, uint64_t so_far) {
  return XXH3_64bits_withSeed(piece.data(), piece.size(), so_far);
}

uint64_t PrefixChecksum(const PacketPrefix& prefix) {
  return XXH3_64bits(&prefix, offsetof(PacketPrefix, prefix_checksum));
}

size_t TableBytes(size_t payload_count) { return (1 + payload_count) * sizeof(uint32_t); }

size_t CopiedBytes(const Packet& packet) {
  const auto copied = [](const std::string& piece) {
    return piece.size() < kCopyBelowBytes ? piece.size() : 0;
  };
  size_t bytes = sizeof(PacketPrefix) + TableBytes(packet.payloads.size()) + copied(packet.header);
  for (const Payload& payload : packet.payloads) bytes += copied(*payload);
  return bytes;
}

}  // namespace

size_t BodyBytes(const Packet& packet) {
  size_t bytes = TableBytes(packet.payloads.size()) + packet.header.size();
  for (const Payload& payload : packet.payloads) bytes += payload->size();
  return bytes;
}

const std::vector<absl::string_view>& PacketEncoder::Encode(absl::Span<const Packet> packets,
                                                            bool greet) {
  // The parts point into `copies_`, so it must not move as it grows.
  size_t copied_bytes = kGreeting.size();
  for (const Packet& packet : packets) copied_bytes += CopiedBytes(packet);
  copies_.clear();
  if (copies_.capacity() > std::max(copied_bytes, kKeptCopyBytes)) copies_.shrink_to_fit();
  copies_.reserve(copied_bytes);
  parts_.clear();

  if (greet) Copy(kGreeting);
  for (const Packet& packet : packets) {
    lengths_.assign(1, packet.header.size());
    for (const Payload& payload : packet.payloads) lengths_.push_back(payload->size());
    const absl::string_view table(reinterpret_cast<const char*>(lengths_.data()),
                                  TableBytes(packet.payloads.size()));
    PacketPrefix prefix{.body_bytes = static_cast<uint32_t>(BodyBytes(packet)),
                        .payload_count = static_cast<uint32_t>(packet.payloads.size()),
                        .body_checksum = Checksum(packet.header, Checksum(table, 0)),
                        .prefix_checksum = 0};
    for (const Payload& payload : packet.payloads) {
      prefix.body_checksum = Checksum(*payload, prefix.body_checksum);
    }
    prefix.prefix_checksum = PrefixChecksum(prefix);

    Copy({reinterpret_cast<const char*>(&prefix), sizeof prefix});
    Copy(table);
    Add(packet.header);
    for (const Payload& payload : packet.payloads) Add(*payload);
  }
  return parts_;
}

void PacketEncoder::Add(absl::string_view piece) {
  if (piece.size() < kCopyBelowBytes) return Copy(piece);
  parts_.push_back(piece);
}

void PacketEncoder::Copy(absl::string_view piece) {
  if (piece.empty()) return;
  const char* end = copies_.data() + copies_.size();
  copies_.append(piece.data(), piece.size());
  if (parts_.empty() || parts_.back().end() != end) parts_.emplace_back(end, 0);
  parts_.back() = {parts_.back().data(), parts_.back().size() + piece.size()};
}

PacketDecoder::PacketDecoder() : buffer_(kBufferBytes, '\0'), piece_(kGreeting.size(), '\0') {}

std::array<absl::Span<char>, 2> PacketDecoder::Space() {
  const size_t after = piece_.size() < kLargePayloadBytes ? kBufferBytes : kBytesAfterLargePayload;
  return {absl::MakeSpan(piece_).subspan(filled_), absl::MakeSpan(buffer_).first(after)};
}

absl::Status PacketDecoder::Consume(size_t count, absl::FunctionRef<void(Packet)> deliver) {
  const size_t direct = std::min(count, piece_.size() - filled_);
  filled_ += direct;
  absl::string_view rest(buffer_.data(), count - direct);
  while (filled_ == piece_.size()) {
    RETURN_IF_ERROR(FinishPiece(deliver));
    filled_ = rest.copy(piece_.data(), piece_.size());
    rest.remove_prefix(filled_);
  }
  return absl::OkStatus();
}

absl::Status PacketDecoder::FinishPiece(absl::FunctionRef<void(Packet)> deliver) {
  switch (expected_) {
    case Piece::kGreeting:
      if (piece_ != kGreeting) {
        return absl::InvalidArgumentError(
            "it is not from a broker, or not from one of this version");
      }
      Expect(Piece::kPrefix, sizeof(PacketPrefix));
      return absl::OkStatus();
    case Piece::kPrefix:
      return TakePrefix();
    case Piece::kLengths:
      return TakeLengths();
    case Piece::kHeader:
      checksum_ = Checksum(piece_, checksum_);
      packet_.header = std::exchange(piece_, {});
      break;
    case Piece::kPayload:
      checksum_ = Checksum(piece_, checksum_);
      packet_.payloads.push_back(std::make_shared<const std::string>(std::exchange(piece_, {})));
      break;
  }
  if (packet_.payloads.size() < prefix_.payload_count) {
    Expect(Piece::kPayload, lengths_[1 + packet_.payloads.size()]);
    return absl::OkStatus();
  }
  if (checksum_ != prefix_.body_checksum) return absl::DataLossError("a packet is damaged");
  deliver(std::exchange(packet_, {}));
  Expect(Piece::kPrefix, sizeof(PacketPrefix));
  return absl::OkStatus();
}

absl::Status PacketDecoder::TakePrefix() {
  std::memcpy(&prefix_, piece_.data(), sizeof prefix_);
  if (prefix_.prefix_checksum != PrefixChecksum(prefix_)) {
    return absl::DataLossError("the start of a packet is damaged");
  }
  if (prefix_.body_bytes > kMaxPacketBytes || prefix_.payload_count > kMaxPayloads) {
    return absl::InvalidArgumentError("a packet is too large");
  }
  Expect(Piece::kLengths, TableBytes(prefix_.payload_count));
  return absl::OkStatus();
}

absl::Status PacketDecoder::TakeLengths() {
  lengths_.resize(1 + prefix_.payload_count);
  std::memcpy(lengths_.data(), piece_.data(), piece_.size());
  if (std::accumulate(lengths_.begin(), lengths_.end(), piece_.size()) != prefix_.body_bytes) {
    return absl::DataLossError("the lengths in a packet do not add up");
  }
  checksum_ = Checksum(piece_, 0);
  packet_.payloads.reserve(prefix_.payload_count);
  Expect(Piece::kHeader, lengths_.front());
  return absl::OkStatus();
}

void PacketDecoder::Expect(Piece piece, size_t length) {
  expected_ = piece;
  piece_.resize(length);
}

}  // namespace tidings
