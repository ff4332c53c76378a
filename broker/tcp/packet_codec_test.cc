#include "broker/tcp/packet_codec.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <xxhash.h>

#include "absl/strings/str_join.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

using Pieces = std::vector<std::string>;  // A packet's header, then its payloads.

std::string Encode(const std::vector<Pieces>& all) {
  std::vector<Packet> packets;
  for (const Pieces& pieces : all) {
    packets.push_back({pieces.front()});
    for (size_t i = 1; i < pieces.size(); ++i) {
      packets.back().payloads.push_back(std::make_shared<const std::string>(pieces[i]));
    }
  }
  return absl::StrJoin(PacketEncoder().Encode(packets, /*greet=*/true), "");
}

absl::Status Decode(absl::string_view bytes, size_t read_bytes, std::vector<Pieces>& all) {
  PacketDecoder decoder;
  while (!bytes.empty()) {
    size_t count = 0;
    for (const absl::Span<char> space : decoder.Space()) {
      count += bytes.copy(space.data(), std::min(space.size(), read_bytes - count), count);
    }
    bytes.remove_prefix(count);
    RETURN_IF_ERROR(decoder.Consume(count, [&](const Packet& packet) {
      all.push_back({packet.header});
      for (const Payload& payload : packet.payloads) all.back().push_back(*payload);
    }));
  }
  return absl::OkStatus();
}

TEST(PacketCodec, PacketsSurviveHoweverTheReadsFall) {
  const std::vector<Pieces> sent{{""},
                                 {"header", "", "small", std::string(100'000, 'l'), ""},
                                 {std::string(5000, 'h'), std::string(5000, 'p')},
                                 {"", ""}};
  for (const size_t read_bytes : {1, 7, 4096, 1 << 20}) {
    std::vector<Pieces> received;
    EXPECT_EQ(Decode(Encode(sent), read_bytes, received), absl::OkStatus());
    EXPECT_TRUE(received == sent) << read_bytes;
  }
}

TEST(PacketCodec, SmallPiecesShareAPartAndLargeOnesAreNotCopied) {
  const auto large = std::make_shared<const std::string>(10'000, 'x');
  const std::vector<Packet> packets{{"one"}, {"two", {large}}, {"three"}, {"four"}};
  PacketEncoder encoder;
  const std::vector<absl::string_view>& parts = encoder.Encode(packets, /*greet=*/true);
  ASSERT_EQ(parts.size(), 3);
  EXPECT_EQ(static_cast<const void*>(parts[1].data()), large->data());
}

TEST(PacketCodec, EveryFlippedBitIsRefused) {
  const std::string sound = Encode({{"header", "first", "second"}});
  for (size_t bit = 0; bit < 8 * sound.size(); ++bit) {
    std::string bytes = sound;
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ 1 << bit % 8);
    std::vector<Pieces> received;
    EXPECT_FALSE(Decode(bytes, bytes.size(), received).ok()) << bit;
    EXPECT_THAT(received, testing::IsEmpty());
  }
}

TEST(PacketCodec, ASoundPrefixBeyondTheLimitsIsRefused) {
  for (PacketPrefix prefix :
       {PacketPrefix{kMaxPacketBytes + 1, 0, 0, 0}, PacketPrefix{100, kMaxPayloads + 1, 0, 0}}) {
    prefix.prefix_checksum = XXH3_64bits(&prefix, offsetof(PacketPrefix, prefix_checksum));
    const std::string bytes =
        Encode({}) + std::string(reinterpret_cast<const char*>(&prefix), sizeof prefix);
    std::vector<Pieces> received;
    EXPECT_THAT(Decode(bytes, bytes.size(), received).ToString(), testing::HasSubstr("too large"));
  }
}

}  // namespace
}  // namespace tidings
