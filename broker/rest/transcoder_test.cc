#include "broker/rest/transcoder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/cord.h"
#include "broker/rest/test_support.h"
#include "broker/rules/test_support.h"
#include "google/rpc/error_details.pb.h"

namespace tidings {
namespace {

using enum absl::StatusCode;
using testing::HasSubstr;

const std::string kTopic = "/v1/projects/p/topics/t";
const std::string kSubscription = "/v1/projects/p/subscriptions/s";

// The method's short name, and its request in text format.
absl::StatusOr<std::string> CallOf(const HttpRequest& request) {
  const absl::StatusOr<RestCall> call = ToRestCall(request, EveryMethod());
  if (!call.ok()) return call.status();
  const google::protobuf::MethodDescriptor& method = MethodNamed(call->method->first);
  const auto message = NewMessage(method.input_type());
  EXPECT_TRUE(message->ParseFromString(call->request));
  return method.name() + " " + message->ShortDebugString();
}

std::string Shown(const std::string& method, const std::string& target,
                  const std::string& body = "", std::map<std::string, std::string> headers = {}) {
  const absl::StatusOr<std::string> call = CallOf({method, target, std::move(headers), body});
  return call.ok() ? *call : call.status().ToString();
}

absl::Status Refusal(const std::string& method, const std::string& target,
                     const std::string& body = "",
                     std::map<std::string, std::string> headers = {}) {
  return CallOf({method, target, std::move(headers), body}).status();
}

TEST(Transcoder, MethodAndPathChooseTheCall) {
  EXPECT_EQ(Shown("PUT", kTopic), R"(CreateTopic name: "projects/p/topics/t")");
  EXPECT_EQ(Shown("GET", kTopic), R"(GetTopic topic: "projects/p/topics/t")");
  EXPECT_EQ(Shown("PATCH", kTopic), R"(UpdateTopic topic { name: "projects/p/topics/t" })");
  EXPECT_EQ(Shown("GET", "/v1/projects/p/snapshots"), R"(ListSnapshots project: "projects/p")");
  EXPECT_EQ(Shown("GET", kTopic + "/snapshots"),
            R"(ListTopicSnapshots topic: "projects/p/topics/t")");
  EXPECT_EQ(Shown("POST", kSubscription + ":detach", R"("")"),
            R"(DetachSubscription subscription: "projects/p/subscriptions/s")");
  EXPECT_EQ(Shown("GET", "http://broker:8085" + kTopic), Shown("GET", kTopic));
}

TEST(Transcoder, PathIsDecodedOnceAfterItsVerbIsTakenOff) {
  EXPECT_EQ(Shown("GET", "/v1/projects/a.com:p/topics/a+%2541%3Apublish"),
            R"(GetTopic topic: "projects/a.com:p/topics/a+%41:publish")");
  EXPECT_EQ(Shown("GET", "/v1/projects%2Fp%2Ftopics%2Ft"), Shown("GET", kTopic));
  EXPECT_TRUE(Fails(Refusal("GET", kTopic + "%4"), "%25"));
  EXPECT_TRUE(Fails(Refusal("GET", kTopic + "?a=%zz"), "%25"));
}

TEST(Transcoder, NameInThePathWins) {
  EXPECT_EQ(Shown("PUT", kTopic + "?name=query", R"({"name": "body"})"), Shown("PUT", kTopic));
}

TEST(Transcoder, UnknownPathOrMethodIsNotFound) {
  for (const std::string& path : std::vector<std::string>{
           "", "/", "*", "/v1", "/v2/projects/p/topics", "/v1/projects//topics", kTopic + "/",
           kTopic + ":", kSubscription + ":streamingPull"}) {
    EXPECT_TRUE(Fails(Refusal("GET", path), "has no path", kNotFound)) << path;
  }
  EXPECT_TRUE(Fails(Refusal("POST", kTopic), "use PUT or PATCH or GET or DELETE", kNotFound));
}

TEST(Transcoder, WhatIsNotBuiltIsRefusedByName) {
  EXPECT_TRUE(Fails(Refusal("POST", "/v1/projects/p/schemas?schemaId=s", "not JSON"),
                    "SchemaService/CreateSchema", kUnimplemented));
  EXPECT_TRUE(Fails(Refusal("DELETE", "/v1/projects/p/schemas/s@1:deleteRevision"),
                    "DeleteSchemaRevision", kUnimplemented));
  EXPECT_TRUE(Fails(Refusal("POST", kTopic + ":setIamPolicy"), "setIamPolicy", kUnimplemented));
  EXPECT_TRUE(Fails(Refusal("POST", "/v1/projects/p:validateMessageTransform"),
                    "validateMessageTransform", kUnimplemented));
  EXPECT_TRUE(Fails(Refusal("GET", "/v1beta1a/topics"), "v1beta", kUnimplemented));
  EXPECT_TRUE(Fails(Refusal("GET", kTopic + "?alt=proto"), "alt=json", kUnimplemented));
}

TEST(Transcoder, QuerySetsFields) {
  EXPECT_EQ(Shown("GET", "/v1/projects/p/topics?pageSize=2&&page_token=a+%2B=&key=k&$fields=f"),
            R"(ListTopics project: "projects/p" page_size: 2 page_token: "a +=")");
  EXPECT_TRUE(Fails(Refusal("GET", "/v1/projects/p/topics?pageSize=x"), R"(pageSize is "x")"));
  EXPECT_TRUE(Fails(Refusal("GET", kTopic + "?callback=f"), R"("callback")"));
  EXPECT_TRUE(Fails(Refusal("GET", kTopic + "?topic.name=f"), R"("topic.name")"));
  std::string many;
  for (int i = 0; i <= 100; ++i) many += "&key=k";
  EXPECT_TRUE(Fails(Refusal("GET", kTopic + "?" + many), "more than 100 parameters"));
}

TEST(Transcoder, MasksInBodyAndQueryAddUpInEitherCase) {
  EXPECT_THAT(Shown("PATCH", kSubscription + "?updateMask=labels%2Cretry_policy&update_mask=a",
                    R"({"updateMask": "pushConfig.noWrapper"})"),
              HasSubstr(R"(update_mask { paths: "push_config.no_wrapper" paths: "labels" )"
                        R"(paths: "retry_policy" paths: "a" })"));
}

TEST(Transcoder, OnlyAPostStandsForAnotherMethod) {
  const auto as = [](const char* method) {
    return std::map<std::string, std::string>{{"x-http-method-override", method}};
  };
  EXPECT_EQ(Shown("POST", kTopic, "{}", as("PATCH")), Shown("PATCH", kTopic));
  EXPECT_EQ(Shown("POST", "/v1/projects/p/topics", "pageSize=2", as("GET")),
            Shown("GET", "/v1/projects/p/topics?pageSize=2"));
  EXPECT_TRUE(Fails(Refusal("GET", kTopic, "", as("DELETE")), "must be POST"));
}

TEST(Transcoder, RequestWithAnOriginIsRefused) {
  EXPECT_TRUE(Fails(Refusal("POST", kTopic + ":publish", "{}", {{"origin", "null"}}), "web page",
                    kPermissionDenied));
}

TEST(Transcoder, ServerTimeoutIsTheDeadline) {
  const auto with = [](const char* seconds) {
    return ToRestCall({"GET", kTopic, {{"x-server-timeout", seconds}}, ""}, EveryMethod());
  };
  EXPECT_EQ(with("1.5")->timeout, absl::Milliseconds(1500));
  for (const char* bad : {"0", "-1", "nan", "soon"}) EXPECT_TRUE(Fails(with(bad), bad));
}

TEST(Transcoder, GzipBodyMustBeWholeAndWithinTheLimit) {
  const auto pull = [](const std::string& body, const char* coding = "gzip") {
    return CallOf({"POST", kSubscription + ":pull", {{"content-encoding", coding}}, body});
  };
  std::string json = R"({"maxMessages": 3})";
  const std::string whole = Gzip(json);
  EXPECT_THAT(*pull(Gzip(json.substr(0, 5)) + Gzip(json.substr(5))), HasSubstr("max_messages: 3"));
  EXPECT_TRUE(Fails(pull(whole.substr(0, whole.size() - 1)), "cut short"));
  EXPECT_TRUE(Fails(pull(whole + "more"), "not valid gzip"));
  EXPECT_TRUE(Fails(pull(json), "not valid gzip"));
  EXPECT_TRUE(Fails(pull(whole, "br"), R"(Content-Encoding is "br")"));
  json.resize(kMaxBodyBytes, ' ');
  EXPECT_TRUE(Passes(pull(Gzip(json))));
  EXPECT_TRUE(Fails(pull(Gzip(json + " ")), "larger than 10485760 bytes"));
}

TEST(Transcoder, ResponseKeepsEmptyMessagesAndNumbersEnumsOnRequest) {
  const auto respond = [](const std::string& query) {
    const auto subscription = FromText<pubsub::Subscription>(
        "expiration_policy {} message_retention_duration { seconds: 600 } state: ACTIVE");
    const auto call = ToRestCall({"GET", kSubscription + query, {}, ""}, EveryMethod());
    return ToHttpResponse(call->format, subscription.SerializeAsString()).json;
  };
  EXPECT_EQ(respond("?alt=json"),
            R"({"messageRetentionDuration":"600s","expirationPolicy":{},"state":"ACTIVE"})");
  EXPECT_THAT(respond("?%24alt=json%3Benum-encoding=int"), HasSubstr(R"("state":1)"));
}

TEST(Transcoder, ErrorHasGooglesCodeAndForm) {
  const std::map<absl::StatusCode, int> codes{
      {kInvalidArgument, 400},  {kFailedPrecondition, 400}, {kUnauthenticated, 401},
      {kPermissionDenied, 403}, {kNotFound, 404},           {kAlreadyExists, 409},
      {kAborted, 409},          {kResourceExhausted, 429},  {kCancelled, 499},
      {kInternal, 500},         {kUnimplemented, 501},      {kUnavailable, 503},
      {kDeadlineExceeded, 504}};
  for (const auto& [code, http] : codes) EXPECT_EQ(ErrorResponse({code, ""}).status, http);
  EXPECT_EQ(ErrorResponse(absl::NotFoundError("no \"t\"\n")).json,
            R"({"error":{"code":404,"message":"no \"t\"\u000a","status":"NOT_FOUND"}})");
  EXPECT_THAT(ErrorResponse(absl::NotFoundError("\xff")).json, HasSubstr(R"("\\xff")"));
}

TEST(Transcoder, DetailsAreGooglesPayloadsWithErrorInfoFirst) {
  absl::Status status = absl::AbortedError("m");
  status.SetPayload("private", absl::Cord("x"));
  status.SetPayload("type.googleapis.com/google.rpc.Help", absl::Cord());
  status.SetPayload(
      "type.googleapis.com/google.rpc.ErrorInfo",
      absl::Cord(FromText<google::rpc::ErrorInfo>("metadata { key: 'id' value: 'why' }")
                     .SerializeAsString()));

  EXPECT_THAT(ErrorResponse(status).json,
              HasSubstr(R"("details":[{"@type":"type.googleapis.com/google.rpc.ErrorInfo",)"
                        R"("metadata":{"id":"why"}},)"
                        R"({"@type":"type.googleapis.com/google.rpc.Help"}])"));
}

}  // namespace
}  // namespace tidings
