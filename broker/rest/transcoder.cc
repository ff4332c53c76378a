#include "broker/rest/transcoder.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "broker/inflate/inflate.h"
#include "broker/rest/field_text.h"
#include "broker/rest/json_reader.h"
#include "broker/rest/routes.h"
#include "broker/rest/url.h"
#include "broker/rules/bad_field.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "google/protobuf/arena.h"

namespace tidings {
namespace {

using google::protobuf::Descriptor;

// Google takes these on every method, with a leading $ or without. None changes what a call does.
constexpr absl::string_view kIgnoredParameters[] = {"fields", "key", "prettyPrint", "quotaUser",
                                                    ".xgafv"};

const std::string* Header(const HttpRequest& request, const std::string& name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? nullptr : &found->second;
}

// Any web page may send a POST to a loopback port, but its browser always adds Origin. The broker
// has no pages, so every origin is foreign, even one whose name was made to resolve to the broker.
absl::Status RefuseWebPages(const HttpRequest& request) {
  const std::string* origin = Header(request, "origin");
  if (origin == nullptr) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("the request comes from a web page, as its Origin header ", Quote(*origin),
                   " shows; call the broker from a program, without that header"));
}

// Only a POST may stand for another method: a browser's GET can come without Origin.
absl::StatusOr<absl::string_view> HttpMethodOf(const HttpRequest& request) {
  const std::string* meant = Header(request, "x-http-method-override");
  if (meant == nullptr || *meant == request.method) return absl::string_view(request.method);
  if (request.method == "POST") return absl::string_view(*meant);
  return BadField("the method", Quote(request.method),
                  "it must be POST in a request with X-HTTP-Method-Override");
}

absl::StatusOr<absl::Duration> TimeoutOf(const HttpRequest& request) {
  const std::string* text = Header(request, "x-server-timeout");
  if (text == nullptr) return absl::InfiniteDuration();
  double seconds = 0;
  if (absl::SimpleAtod(*text, &seconds) && seconds > 0) return absl::Seconds(seconds);
  return BadField("X-Server-Timeout", Quote(*text), "it must be a number of seconds above 0");
}

// The result may point into `decompressed`.
absl::StatusOr<absl::string_view> PlainBody(const HttpRequest& request, std::string& decompressed) {
  if (request.body.size() > kMaxBodyBytes) return BodyTooLarge();
  const std::string* coding = Header(request, "content-encoding");
  if (coding == nullptr || request.body.empty() || absl::EqualsIgnoreCase(*coding, "identity")) {
    return absl::string_view(request.body);
  }
  if (!absl::EqualsIgnoreCase(*coding, "gzip")) {
    return BadField("Content-Encoding", Quote(*coding), "it must be gzip, or be left out");
  }
  ASSIGN_OR_RETURN(decompressed, Inflate(request.body, Compression::kGzip, kMaxBodyBytes));
  return absl::string_view(decompressed);
}

absl::StatusOr<EnumStyle> ReadAlt(absl::string_view alt) {
  if (alt == "json") return EnumStyle::kNames;
  if (alt == "json;enum-encoding=int") return EnumStyle::kNumbers;
  return absl::UnimplementedError(
      absl::StrCat("alt is ", Quote(alt), ", but Tidings answers only in JSON; use alt=json"));
}

absl::Status ReadQuery(const Query& query, const Descriptor& type, WireWriter& out,
                       ResponseFormat& format) {
  for (const auto& [name, value] : query) {
    const absl::string_view bare = absl::StripPrefix(name, "$");
    if (bare == "alt") {
      ASSIGN_OR_RETURN(format.enums, ReadAlt(value));
    } else if (std::ranges::count(kIgnoredParameters, bare) == 0) {
      RETURN_IF_ERROR(AddParameter(type, name, value, out));
    }
  }
  return absl::OkStatus();
}

int HttpStatusOf(absl::StatusCode code) {
  using enum absl::StatusCode;
  switch (code) {
    case kInvalidArgument:
    case kFailedPrecondition:
    case kOutOfRange:
      return 400;
    case kUnauthenticated:
      return 401;
    case kPermissionDenied:
      return 403;
    case kNotFound:
      return 404;
    case kAlreadyExists:
    case kAborted:
      return 409;
    case kResourceExhausted:
      return 429;
    case kCancelled:
      return 499;
    case kUnimplemented:
      return 501;
    case kUnavailable:
      return 503;
    case kDeadlineExceeded:
      return 504;
    default:
      return 500;
  }
}

}  // namespace

absl::StatusOr<RestCall> ToRestCall(const HttpRequest& request, const Handlers& handlers) {
  RETURN_IF_ERROR(RefuseWebPages(request));
  ASSIGN_OR_RETURN(const absl::string_view http_method, HttpMethodOf(request));
  ASSIGN_OR_RETURN(Url url, ParseUrl(request.target));
  ASSIGN_OR_RETURN(const Route route, FindRoute(http_method, url));

  RestCall call;
  const std::string name =
      absl::StrCat(route.method->service()->full_name(), "/", route.method->name());
  call.method = handlers.find(name);
  if (call.method == handlers.end()) {
    return absl::UnimplementedError(
        absl::StrCat("Tidings does not support the method ", Quote(name)));
  }
  call.format.type = route.method->output_type();
  ASSIGN_OR_RETURN(call.timeout, TimeoutOf(request));

  const Descriptor& type = *route.method->input_type();
  WireWriter out(call.request);
  std::string decompressed;
  ASSIGN_OR_RETURN(const absl::string_view body, PlainBody(request, decompressed));
  if (route.has_body) {
    call.request.reserve(body.size() + route.name.size());
    RETURN_IF_ERROR(ReadJson(body, type, out));
  } else if (http_method == "GET" && request.method == "POST") {
    // This is how Google's clients send a query that is too long for a URL.
    RETURN_IF_ERROR(ParseQuery(body, url.query));
  }
  RETURN_IF_ERROR(ReadQuery(url.query, type, out, call.format));
  // Last, so that it wins over any name in the body.
  RETURN_IF_ERROR(AddParameter(type, route.name_field, route.name, out));
  return call;
}

HttpResponse ToHttpResponse(const ResponseFormat& format,
                            const absl::StatusOr<std::string>& response) {
  if (!response.ok()) return ErrorResponse(response.status());
  google::protobuf::Arena arena;
  google::protobuf::Message& message = *google::protobuf::MessageFactory::generated_factory()
                                            ->GetPrototype(format.type)
                                            ->New(&arena);
  if (!message.ParseFromString(*response)) {
    return ErrorResponse(absl::InternalError("the broker made a response that it cannot read"));
  }
  absl::StatusOr<std::string> json = ToJson(message, format.enums);
  return json.ok() ? HttpResponse{200, *std::move(json)} : ErrorResponse(json.status());
}

HttpResponse ErrorResponse(const absl::Status& status) {
  const int http_status = HttpStatusOf(status.code());
  return {http_status, ErrorJson(status, http_status)};
}

}  // namespace tidings
