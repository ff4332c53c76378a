#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "broker/rest/http_message.h"

namespace tidings {

// For the request line and the headers together.
inline constexpr size_t kMaxHeadBytes = 32 << 10;

// Turns the bytes of one HTTP/1.1 connection into requests. Not thread-safe.
class RequestParser {
 public:
  RequestParser();
  ~RequestParser();

  void Add(absl::string_view bytes) { unread_.append(bytes.data(), bytes.size()); }

  // Reads on, at most to the end of the request in hand. After an error the connection is of no
  // more use.
  absl::Status Parse();

  // Of the request in hand.
  bool has_begun() const { return held_bytes() > 0; }
  bool awaits_continue() const;
  bool is_complete() const;
  bool keeps_alive() const;

  // False while requests that were sent ahead pile up.
  bool has_room() const { return unread_.size() <= kMaxHeadBytes; }
  size_t held_bytes() const { return read_bytes_ + unread_.size(); }

  // Takes the complete request, and turns to the next.
  HttpRequest Take();

 private:
  struct Beast;

  absl::Status ParseSome(absl::string_view& rest);

  std::unique_ptr<Beast> beast_;
  std::string unread_;
  size_t read_bytes_ = 0;
};

}  // namespace tidings
