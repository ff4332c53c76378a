#pragma once

#include <gtest/gtest.h>

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "google/protobuf/text_format.h"
#include "google/protobuf/util/message_differencer.h"

namespace tidings {

template <typename Message>
Message FromText(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

inline const absl::Status& StatusOf(const absl::Status& status) { return status; }

template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

template <typename Result>
testing::AssertionResult Passes(const Result& result) {
  return testing::AssertionResult(result.ok()) << StatusOf(result);
}

// Whether `result` is an error with this code whose message holds `words`.
template <typename Result>
testing::AssertionResult Fails(const Result& result, absl::string_view words,
                               absl::StatusCode code = absl::StatusCode::kInvalidArgument) {
  const absl::Status& status = StatusOf(result);
  return testing::AssertionResult(status.code() == code &&
                                  absl::StrContains(status.message(), words))
         << status;
}

// Whether `result` holds the message that `text` describes.
template <typename Message>
testing::AssertionResult Gives(const absl::StatusOr<Message>& result, const std::string& text) {
  if (!result.ok()) return Passes(result);
  return testing::AssertionResult(
             google::protobuf::util::MessageDifferencer::Equals(*result, FromText<Message>(text)))
         << result->ShortDebugString();
}

}  // namespace tidings
