#include "broker/simulation/history.h"

#include "absl/strings/str_cat.h"
#include "broker/simulation/features.h"

namespace tidings {
namespace {

// How long a leader that is cut off may go on delivering.
constexpr absl::Duration kDeposedFor = absl::Seconds(1);

}  // namespace

void History::OnPublishing(const Messages& request, absl::Duration now) {
  const size_t first = messages_.size();
  for (const pubsub::PubsubMessage& message : request) {
    messages_.emplace(message.data(), Message{message, first, messages_.size(), now});
    data_by_key_[message.ordering_key()].push_back(message.data());
  }
}

void History::OnConfirmed(const std::string& data, const std::string& id, absl::Duration now) {
  messages_.at(data).confirmed_at = now;
  confirmed_.push_back(data);
  NoteId(data, id);
}

void History::OnDelivered(const std::string& subscription, const Received& messages,
                          absl::Duration asked_at) {
  const Holder& holder = holders_[subscription];
  for (const pubsub::ReceivedMessage& received : messages) {
    const std::string& data = received.message().data();
    if (!Knows(data) || received.message().ordering_key() != Published(data).ordering_key() ||
        AttributeOf(received.message(), "color") != AttributeOf(Published(data), "color")) {
      return Fail(absl::StrCat("altered ", Label(data)));
    }
    NoteId(data, received.message().message_id());
    if (holder.acked_at.contains(data) && holder.acked_at.at(data) + kDeposedFor < asked_at) {
      Fail(absl::StrCat(subscription, " forgot the ack of ", Label(data)));
    }
  }
}

void History::NoteId(const std::string& data, const std::string& id) {
  std::string& known = messages_.at(data).id;
  if (!known.empty() && known != id) Fail(absl::StrCat("two ids for ", Label(data)));
  known = id;
  if (const std::string& owner = data_by_id_.try_emplace(id, data).first->second; owner != data) {
    Fail(absl::StrCat("lost ", Label(owner), ", and gave its id to ", Label(data)));
  }
}

void History::OnAcking(const std::string& subscription, const Received& messages) {
  for (const std::string& data : DataOf(messages)) holders_[subscription].maybe_acked.insert(data);
}

void History::OnAcked(const std::string& subscription, const Received& messages,
                      absl::Duration now) {
  for (const std::string& data : DataOf(messages)) {
    holders_[subscription].acked_at.try_emplace(data, now);
  }
}

void History::OnOutcome(const std::string& call, const absl::Status& status) {
  if (status.ok() || absl::IsUnavailable(status)) return;
  Fail(absl::StrCat(call, " gave ", status.ToString()));
}

void History::CheckRest(const std::string& holder_id, const Received& rest) {
  OnDelivered(holder_id, rest, absl::InfiniteDuration());
  const Holder& holder = holders_.at(holder_id);
  const std::vector<std::string> left = DataOf(rest);
  for (const auto& [data, message] : messages_) {
    if (message.confirmed_at && message.sent_at > holder.since &&
        !holder.maybe_acked.contains(data) && !std::ranges::binary_search(left, data)) {
      Fail(absl::StrCat(holder_id, " lost ", Label(data)));
    }
  }
}

bool History::Precedes(const std::string& first, const std::string& second) const {
  const Message& one = messages_.at(first);
  const Message& other = messages_.at(second);
  if (one.request == other.request) return one.number < other.number;
  return one.confirmed_at && *one.confirmed_at < other.sent_at;
}

void History::Fail(const std::string& what) { verdict_.Update(absl::InternalError(what)); }

}  // namespace tidings
