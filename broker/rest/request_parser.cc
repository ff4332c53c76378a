#include "broker/rest/request_parser.h"

// Boost 1.74's Asio uses std::exchange without including it.
// clang-format off
#include <utility>
// clang-format on

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

namespace http = boost::beast::http;

// The framing of chunks is not part of the body, but it cannot go on for ever either.
constexpr size_t kMaxRequestBytes = 2 * kMaxBodyBytes;

// Each takes far more memory than its few bytes.
constexpr int kMaxHeaders = 100;

absl::string_view View(boost::beast::string_view text) { return {text.data(), text.size()}; }

absl::Status HeadTooLarge() {
  return absl::InvalidArgumentError(absl::StrCat("the request's URL and headers are larger than ",
                                                 kMaxHeadBytes, " bytes; send less in them"));
}

absl::Status Malformed(absl::string_view why) {
  return absl::InvalidArgumentError(absl::StrCat("the request is not valid HTTP/1.1 (", why,
                                                 "); this port takes that and gRPC, without TLS"));
}

}  // namespace

struct RequestParser::Beast : http::request_parser<http::string_body> {
  Beast() {
    header_limit(kMaxHeadBytes);
    body_limit(kMaxBodyBytes);
  }

  // Beast would take the body of any other coding for the next request.
  bool HasKnownFraming() const {
    const size_t codings = get().count(http::field::transfer_encoding);
    return codings == 0 ||
           (codings == 1 &&
            absl::EqualsIgnoreCase(View(get()[http::field::transfer_encoding]), "chunked"));
  }
};

RequestParser::RequestParser() : beast_(std::make_unique<Beast>()) {}
RequestParser::~RequestParser() = default;

absl::Status RequestParser::Parse() {
  absl::string_view rest = unread_;
  // Some clients end a body with a line break that its length leaves out.
  if (read_bytes_ == 0) rest = absl::StripLeadingAsciiWhitespace(rest);
  for (size_t before = 0; !rest.empty() && rest.size() != before && !is_complete();) {
    before = rest.size();
    RETURN_IF_ERROR(ParseSome(rest));
  }
  unread_ = std::string(rest);
  unread_.shrink_to_fit();
  if (is_complete()) return absl::OkStatus();
  if (!beast_->is_header_done() && read_bytes_ + unread_.size() > kMaxHeadBytes) {
    return HeadTooLarge();
  }
  if (!has_room()) return Malformed("a chunk's header is too long");
  return read_bytes_ > kMaxRequestBytes ? BodyTooLarge() : absl::OkStatus();
}

absl::Status RequestParser::ParseSome(absl::string_view& rest) {
  const bool in_head = !beast_->is_header_done();
  boost::system::error_code error;
  size_t count = 0;
  try {
    count = beast_->put(boost::asio::const_buffer(rest.data(), rest.size()), error);
  } catch (const std::length_error&) {
    return Malformed("a header is too long");
  }
  rest.remove_prefix(count);
  read_bytes_ += count;
  // Beast's own limit starts afresh with each piece.
  if (error == http::error::header_limit || (in_head && read_bytes_ > kMaxHeadBytes)) {
    return HeadTooLarge();
  }
  if (error == http::error::body_limit) return BodyTooLarge();
  if (error && error != http::error::need_more) return Malformed(error.message());
  if (in_head && std::distance(beast_->get().begin(), beast_->get().end()) > kMaxHeaders) {
    return absl::InvalidArgumentError(
        absl::StrCat("the request has more than ", kMaxHeaders, " headers; send fewer"));
  }
  if (in_head && beast_->is_header_done() && !beast_->HasKnownFraming()) {
    return Malformed("Transfer-Encoding may only be chunked");
  }
  return absl::OkStatus();
}

bool RequestParser::awaits_continue() const {
  return beast_->is_header_done() && !is_complete() && beast_->get().version() == 11 &&
         absl::EqualsIgnoreCase(View(beast_->get()[http::field::expect]), "100-continue");
}

bool RequestParser::is_complete() const { return beast_->is_done(); }

bool RequestParser::keeps_alive() const { return beast_->keep_alive(); }

HttpRequest RequestParser::Take() {
  auto& message = beast_->get();
  HttpRequest request{.method = std::string(message.method_string()),
                      .target = std::string(message.target()),
                      .headers = {},
                      .body = std::move(message.body())};
  for (const auto& field : message) {
    std::string& value = request.headers[absl::AsciiStrToLower(View(field.name_string()))];
    absl::StrAppend(&value, value.empty() ? "" : ", ", View(field.value()));
  }
  beast_ = std::make_unique<Beast>();
  read_bytes_ = 0;
  return request;
}

}  // namespace tidings
