#pragma once

#include <map>
#include <string>

#include "broker/simulation/model/subscription_model.h"

// Each holds what a broker says against the model.

namespace tidings {

using Models = std::map<std::string, SubscriptionModel>;  // By subscription id.

absl::Status CheckAnswer(const absl::Status& answer, const RefusedIds& expected);
absl::Status CheckPeek(const Messages& peeked, const SubscriptionModel& model);
absl::Status CheckFigures(Client client, const Models& models);

// What the dead-letter topic has to get for `original`, but for its new id and time.
pubsub::PubsubMessage AsDeadLetter(const pubsub::PubsubMessage& original,
                                   const std::string& subscription, int attempts);
absl::Status CheckDeadLetters(const Received& arrived, const Messages& expected);

}  // namespace tidings
