#include "broker/simulation/model/model_checks.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/proto_time.h"

namespace tidings {
namespace {

absl::Status Compare(const std::string& what, const std::string& found,
                     const std::string& expected) {
  if (found == expected) return absl::OkStatus();
  return absl::InternalError(absl::StrCat(what, "\n  is    ", found, "\n  model ", expected));
}

// In any order.
std::string TextOf(const Messages& messages) {
  std::multiset<std::string> texts;
  for (const pubsub::PubsubMessage& message : messages) texts.insert(message.ShortDebugString());
  return absl::StrJoin(texts, "\n        ");
}

std::string TextOf(absl::StatusCode code, const RefusedIds& refusals) {
  return absl::StrCat(absl::StatusCodeToString(code), " ",
                      absl::StrJoin(refusals, " ", absl::PairFormatter("=")));
}

}  // namespace

absl::Status CheckAnswer(const absl::Status& answer, const RefusedIds& expected) {
  const bool is_permanent = std::ranges::any_of(
      expected, [](const auto& refusal) { return refusal.second == kInvalidAckId; });
  const absl::StatusCode code = expected.empty() ? absl::StatusCode::kOk
                                : is_permanent   ? absl::StatusCode::kInvalidArgument
                                                 : absl::StatusCode::kAborted;
  return Compare("the answer", TextOf(answer.code(), RefusedIn(answer)), TextOf(code, expected));
}

absl::Status CheckPeek(const Messages& peeked, const SubscriptionModel& model) {
  const auto time = [](const auto& message) { return FromProto(message.publish_time()); };
  if (!std::ranges::is_sorted(peeked, {}, time)) return absl::InternalError("Peek is out of order");
  return Compare("Peek", TextOf(peeked), TextOf(model.Unacked()));
}

absl::Status CheckFigures(Client client, const Models& models) {
  auto reports = client.Reports();
  absl::Status verdict;
  for (const auto& [id, model] : models) {
    if (reports[id].regions().empty()) return absl::InternalError(id + " reports no backlog");
    v1::RegionBacklog reported = reports[id].regions(0);
    reported.mutable_totals();
    verdict.Update(Compare("the backlog of " + id, reported.ShortDebugString(),
                           model.Figures().ShortDebugString()));
  }
  return verdict;
}

pubsub::PubsubMessage AsDeadLetter(const pubsub::PubsubMessage& original,
                                   const std::string& subscription, int attempts) {
  pubsub::PubsubMessage letter = AsPublished(original);
  auto& attributes = *letter.mutable_attributes();
  const std::string source = "CloudPubSubDeadLetterSource";
  attributes[source + "DeliveryCount"] = absl::StrCat(attempts);
  attributes[source + "Subscription"] = subscription;
  attributes[source + "SubscriptionProject"] = "shop";
  attributes[source + "TopicPublishTime"] = absl::FormatTime(
      "%Y-%m-%dT%H:%M:%E3S+00:00", FromProto(original.publish_time()), absl::UTCTimeZone());
  return letter;
}

absl::Status CheckDeadLetters(const Received& arrived, const Messages& expected) {
  Messages letters;
  for (const pubsub::ReceivedMessage& received : arrived) {
    letters.push_back(AsPublished(received.message()));
  }
  return Compare("the dead-letter topic", TextOf(letters), TextOf(expected));
}

}  // namespace tidings
