#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "cli/terminal/escape.h"
#include "cli/terminal/figures.h"
#include "cli/terminal/table.h"

namespace tidings::cli {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(EscapeControls, LeavesTextInAnyLanguage) {
  EXPECT_EQ(EscapeControls("Grüße \"日本\" 😀 \\"), "Grüße \"日本\" 😀 \\");
}

TEST(EscapeControls, ShowsWhatATerminalWouldActOn) {
  EXPECT_EQ(EscapeControls("\x1b[2J\r\n\x7f"), R"(\x1b[2J\r\n\x7f)");
  EXPECT_EQ(EscapeControls("\xC2\x9B|\x9B|\xE2\x80\xAE|\xE2\x80"),
            R"(\u009b|\x9b|\u202e|\xe2\x80)");
  EXPECT_EQ(EscapeControls(std::string("a\0b", 3)), R"(a\x00b)");
  EXPECT_EQ(EscapeControls("a\n\r", "\n"), "a\n\\r");
}

TEST(EscapeControls, AnyBytesBecomeUtf8WithoutControls) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 40, '\0');
    std::ranges::generate(bytes, [&] { return random() % 4 == 0 ? 0xC2 : random(); });
    const std::string shown = EscapeControls(bytes);

    ASSERT_EQ(ValidUtf8Length(shown), shown.size()) << "round " << round;
    ASSERT_TRUE(std::ranges::none_of(shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }));
    ASSERT_THAT(shown, Not(HasSubstr("\xC2\x9B")));
  }
}

TEST(Figures, AreRoundedForReading) {
  EXPECT_EQ(Counted(1, "message"), "1 message");
  EXPECT_EQ(Counted(1'234'567, "message"), "1,234,567 messages");
  EXPECT_EQ(FormatRate(0.25), "0.2");
  EXPECT_EQ(FormatBytes(999), "999B");
  EXPECT_EQ(FormatBytes(999'999), "1.0MB");
  EXPECT_EQ(FormatBytes(INT64_MAX), "9.2EB");
  EXPECT_EQ(FormatAge(absl::Seconds(200.9)), "3m20s");
  EXPECT_EQ(FormatAge(absl::Hours(52.5)), "2d4h");
  EXPECT_EQ(FormatAge(absl::Seconds(-1)), "0s");
}

TEST(Table, AlignsColumnsAndKeepsEachRowOnItsLine) {
  EXPECT_EQ(FormatTable({{"NAME", "N"}, {"a\nlong", ""}}), "NAME     N\na\\nlong  -\n");
}

}  // namespace
}  // namespace tidings::cli
