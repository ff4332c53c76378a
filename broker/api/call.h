#pragma once

#include <functional>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "google/protobuf/message_lite.h"

namespace tidings {

// One unary call, whatever carried it. Thread-safe, and valid until Finish.
class Call {
 public:
  virtual ~Call() = default;

  virtual absl::Duration TimeLeft() const = 0;
  virtual bool IsCancelled() const = 0;

  // How large an error's details can be and still reach the caller.
  virtual size_t RoomForDetails() const { return SIZE_MAX; }

  // `response` is an encoded message.
  virtual void Finish(absl::StatusOr<std::string> response) = 0;
};

// Returns an error to refuse the call, or else OK and finishes it, now or later. The encoded
// request is valid until it returns. It never blocks.
using Handler = std::function<absl::Status(absl::string_view request, Call& call)>;

// By full name, such as google.pubsub.v1.Publisher/Publish.
using Handlers = std::map<std::string, Handler>;

inline absl::Status ParseRequest(absl::string_view wire, google::protobuf::MessageLite& request) {
  if (request.ParseFromArray(wire.data(), static_cast<int>(wire.size()))) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "the request is not a valid ", request.GetTypeName(), ", or has a string that is not UTF-8"));
}

// A handler from handle(request, call), which takes the request parsed.
template <typename Request, typename Handle>
Handler Parsing(Handle handle) {
  return [handle](absl::string_view wire, Call& call) {
    Request request;
    const absl::Status parsed = ParseRequest(wire, request);
    return parsed.ok() ? handle(std::move(request), call) : parsed;
  };
}

// Finishes a call whose response has no fields.
inline auto FinishEmpty(Call& call) {
  return [&call](const absl::Status& status) {
    call.Finish(status.ok() ? absl::StatusOr<std::string>("") : status);
  };
}

}  // namespace tidings
