#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "broker/simulation/client.h"

namespace tidings {

// What a broker has promised its clients so far, kept without any of the broker's own logic.
// A message is known by its data, which is unique.
struct Promises {
  // While a call is unanswered, either outcome is right.
  enum class Truth { kNo, kEither, kYes };

  struct Seek {
    Client::SeekTarget target;
    std::string id;
    bool confirmed = false;
  };

  // A subscription or a snapshot.
  struct Holder {
    std::string topic;
    bool is_snapshot = false;
    Truth exists = Truth::kEither;

    // Whether it has each message, if its publish was confirmed. An absent one is a no.
    std::map<std::string, Truth> has{};

    // `has` is as after this seek. The check sends it again, as the operator would.
    std::optional<Seek> seek{};
  };

  std::map<std::string, Holder> holders;
  std::map<std::string, std::string> confirmed_ids;  // By message.
  std::set<std::string> unconfirmed;

  // Returns the first promise that the broker breaks. It changes the broker, so give it a copy.
  absl::Status Check(Client& client) const;
};

}  // namespace tidings
