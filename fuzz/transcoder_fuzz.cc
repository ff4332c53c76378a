// The input is a method, a target, a header as NAME:VALUE and a body, with a space between each.

#include <simdjson.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "broker/rest/test_support.h"
#include "broker/rest/transcoder.h"
#include "fuzz/fuzz_target.h"
#include "google/protobuf/util/message_differencer.h"

namespace tidings {
namespace {

using google::protobuf::Message;

std::unique_ptr<Message> NewRequest(const RestCall& call) {
  return NewMessage(MethodNamed(call.method->first).input_type());
}

void CheckError(const absl::Status& status) {
  const HttpResponse response = ErrorResponse(status);
  CHECK(response.status / 100 == 4 || response.status == 501);
  CHECK(response.json.size() < 8 << 10);
  simdjson::dom::parser parser;
  CHECK(parser.parse(response.json).error() == simdjson::SUCCESS);
}

// What protobuf writes for the request, we have to read back as the same request.
void CheckRoundTrip(const RestCall& call) {
  const std::unique_ptr<Message> request = NewRequest(call);
  // A URL can hold what is not UTF-8. The method refuses that.
  if (!request->ParseFromString(call.request)) return;
  // Protobuf mangles the paths of a mask that name no field.
  if (const auto* mask = request->GetDescriptor()->FindFieldByName("update_mask")) {
    request->GetReflection()->ClearField(request.get(), mask);
  }
  const absl::StatusOr<std::string> json = ToJson(*request, call.format.enums);
  CHECK(json.ok());
  const std::unique_ptr<Message> again = NewRequest(call);
  CHECK(ReadJsonInto(*json, *again).ok());
  CHECK(google::protobuf::util::MessageDifferencer::Equals(*request, *again));
}

}  // namespace

void Fuzz(absl::string_view input) {
  std::vector<std::string> parts = absl::StrSplit(input, absl::MaxSplits(' ', 3));
  parts.resize(4);
  const std::pair<std::string, std::string> header =
      absl::StrSplit(parts[2], absl::MaxSplits(':', 1));
  HttpRequest request{parts[0], parts[1], {header}, parts[3]};

  const absl::StatusOr<RestCall> call = ToRestCall(request, EveryMethod());
  if (!call.ok()) return CheckError(call.status());
  CheckRoundTrip(*call);

  if (!request.headers.emplace("content-encoding", "gzip").second) return;
  request.body = Gzip(request.body);
  const absl::StatusOr<RestCall> compressed = ToRestCall(request, EveryMethod());
  CHECK(compressed.ok() && compressed->request == call->request);
}

}  // namespace tidings
