#include "cli/files/encoding.h"

#include <iconv.h>

#include "absl/strings/match.h"

namespace tidings::cli {

bool HasUtf16Bom(absl::string_view bytes) {
  return absl::StartsWith(bytes, "\xFF\xFE") || absl::StartsWith(bytes, "\xFE\xFF");
}

absl::StatusOr<std::string> Utf16ToUtf8(std::string bytes) {
  const iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (converter == reinterpret_cast<iconv_t>(-1)) {
    return absl::InvalidArgumentError("this system cannot read UTF-16; save it as UTF-8");
  }
  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = bytes.data();
  char* to = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread > 0) return absl::InvalidArgumentError("it is not valid UTF-16; save it as UTF-8");
  text.resize(text.size() - room);
  return text;
}

}  // namespace tidings::cli
