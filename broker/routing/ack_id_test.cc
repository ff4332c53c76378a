#include "broker/routing/ack_id.h"

#include <gtest/gtest.h>

#include <random>

namespace tidings {
namespace {

constexpr uint64_t kCluster = 0x1234'5678'9abc;

auto FieldsOf(const AckId& id) {
  return std::tuple(Raw(id.subscription), id.partition, id.delivery.offset, id.delivery.size,
                    id.delivery.epoch, id.delivery.generation, id.delivery.gap);
}

TEST(AckId, ComesBackAsItWentAndFitsItsAllowance) {
  std::mt19937_64 random(1);
  const auto of_bits = [&](int most) { return random() >> (64 - 1 - random() % most); };
  const auto small = [&](int most) { return static_cast<uint32_t>(of_bits(most)); };
  AckIdCodec codec(kCluster);
  for (int i = 0; i < 2000; ++i) {
    const AckId id{CursorId{of_bits(35)},
                   small(7),
                   {of_bits(49), small(24), small(21), of_bits(42), of_bits(35)}};
    const std::string text(codec.Encode(id));
    ASSERT_LE(text.size(), 48);
    ASSERT_EQ(FieldsOf(codec.Decode(text).value()), FieldsOf(id)) << text;
  }
}

TEST(AckId, OneThatIsMangledOrForeignNeverNamesAnotherMessage) {
  AckIdCodec codec(kCluster);
  const AckId id{CursorId{7}, 2, {123'456, 1000, 1, 99}};
  const std::string text(codec.Encode(id));
  EXPECT_FALSE(AckIdCodec(kCluster + 1).Decode(text));
  for (size_t at = 0; at < text.size(); ++at) {
    EXPECT_FALSE(codec.Decode(text.substr(0, at)));
    for (int byte = 0; byte < 256; ++byte) {
      std::string mangled = text;
      mangled[at] = static_cast<char>(byte);
      ASSERT_EQ(FieldsOf(codec.Decode(mangled).value_or(id)), FieldsOf(id)) << mangled;
    }
  }
}

}  // namespace
}  // namespace tidings
