#include "cli/files/line_splitter.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "cli/files/encoding.h"
#include "cli/terminal/figures.h"

namespace tidings::cli {

absl::StatusOr<std::optional<absl::string_view>> LineSplitter::Next() {
  if (line_number_ == 0 && HasUtf16Bom(buffer_)) {
    return absl::InvalidArgumentError(
        "the lines are UTF-16; pass them through `iconv -f UTF-16 -t UTF-8`");
  }
  const size_t end = std::min(buffer_.find('\n', searched_), buffer_.size());
  const bool has_line_feed = end < buffer_.size();
  absl::string_view line = absl::string_view(buffer_).substr(start_, end - start_);
  if (line_number_ == 0) absl::ConsumePrefix(&line, kUtf8Bom);
  absl::ConsumeSuffix(&line, "\r");
  if (line.size() > max_line_bytes_) {
    return absl::InvalidArgumentError(absl::StrCat("line ", line_number_ + 1, " is longer than ",
                                                   FormatBytes(max_line_bytes_),
                                                   ", the most that a message holds"));
  }
  if (!has_line_feed && (!ended_ || start_ == end)) {
    buffer_.erase(0, start_);
    start_ = 0;
    searched_ = buffer_.size();
    return std::nullopt;
  }
  start_ = searched_ = has_line_feed ? end + 1 : end;
  ++line_number_;
  return line;
}

}  // namespace tidings::cli
