#include "broker/simulation/workload.h"

#include <array>

#include "common/status_macros.h"

namespace tidings {
namespace {

using enum Promises::Truth;

constexpr std::array<const char*, 2> kTopics{"orders", "refunds"};
constexpr int kActionsPerRun = 60;
constexpr int kActionsPerChange = 15;

// Larger than a stripe, so that a topic moves on to its next partition.
constexpr size_t kLargeBytes = 1 << 20;

}  // namespace

absl::Status Workload::Run(SimulatedBroker& broker) {
  broker_ = &broker;
  client_.emplace(broker);
  consuming_ = 0;
  if (promises_.holders.empty()) RETURN_IF_ERROR(CreateTopics());

  for (int action = 1; action <= kActionsPerRun; ++action) {
    // Mostly the calls overlap. The long pauses let checkpoints and the cleaner run.
    broker.RunFor(absl::Microseconds(random_() % (random_() % 8 == 0 ? 1'500'000 : 200)));
    if (random_() % 2 == 0) {
      Publish();
    } else {
      Consume(Choose(/*snapshot=*/false));
    }
    if (action % kActionsPerChange == kActionsPerChange / 2) RETURN_IF_ERROR(ChangeCatalog());
  }
  broker.RunFor(absl::Microseconds(random_() % 200));
  failure_.Update(broker.disk_failure());
  return failure_;
}

absl::Status Workload::CreateTopics() {
  for (const char* topic : kTopics) {
    RETURN_IF_ERROR(client_->CreateTopic(topic));
    RETURN_IF_ERROR(AddSubscription(topic));
  }
  return absl::OkStatus();
}

void Workload::Publish() {
  const std::string topic = kTopics[random_() % kTopics.size()];
  std::vector<std::string> messages(1 + random_() % 4);
  for (std::string& data : messages) {
    data = NewId("message") + " ";
    data.append(last_id_ % 100 == 30 ? kLargeBytes : random_() % 600, static_cast<char>(random_()));
    promises_.unconfirmed.insert(data);
    for (auto& [id, holder] : promises_.holders) {
      if (holder.topic == topic) holder.has[data] = kYes;
    }
  }
  client_->Publish(topic, messages, [this, messages](const auto& response) {
    failure_.Update(response.status());
    for (int i = 0; response.ok() && i < response->message_ids_size(); ++i) {
      promises_.unconfirmed.erase(messages[i]);
      promises_.confirmed_ids[messages[i]] = response->message_ids(i);
    }
  });
}

void Workload::Consume(const std::string& subscription) {
  ++consuming_;
  client_->Pull(subscription, 1 + static_cast<int>(random_() % 20), [=, this](auto pulled) {
    failure_.Update(pulled.status());
    Received acks = pulled.value_or(Received());
    // The stragglers keep segments from emptying.
    std::erase_if(acks, [&](const auto&) { return random_() % 8 == 0; });
    if (acks.empty()) return void(--consuming_);

    auto& has = promises_.holders.at(subscription).has;
    for (const std::string& data : DataOf(acks)) {
      if (has[data] != kNo) has[data] = kEither;
    }
    client_->Ack(subscription, acks, [this, acks, &has](const absl::Status& status) {
      failure_.Update(status);
      for (const std::string& data : DataOf(acks)) has[data] = kNo;
      --consuming_;
    });
  });
}

// Publishes go on meanwhile. Acks do not, or a snapshot's contents would be anyone's guess.
absl::Status Workload::ChangeCatalog() {
  if (!broker_->RunUntil([this] { return consuming_ == 0; })) {
    return absl::DeadlineExceededError("a pull or an ack got no answer");
  }
  Publish();
  const std::string subscription = Choose(/*snapshot=*/false);
  const std::string snapshot = Choose(/*snapshot=*/true);
  switch (changes_++ % 6) {
    case 0:
      return AddSubscription(kTopics[random_() % kTopics.size()]);
    case 1:
      return AddSnapshot(subscription);
    case 2:
      for (const auto& [id, holder] : promises_.holders) {
        if (!holder.is_snapshot && holder.exists == kYes &&
            holder.topic == promises_.holders.at(snapshot).topic) {
          RETURN_IF_ERROR(Seek(id, snapshot));
        }
      }
      return absl::OkStatus();
    case 3:
      return Delete(snapshot);
    case 4:
      return Seek(subscription, broker_->scheduler().now() - absl::Microseconds(1));
    default:
      return Delete(subscription);
  }
}

absl::Status Workload::AddSubscription(const std::string& topic) {
  const std::string id = NewId("subscription");
  Promises::Holder& holder = promises_.holders[id] = {.topic = topic};
  for (const std::string& data : promises_.unconfirmed) holder.has[data] = kEither;
  RETURN_IF_ERROR(client_->CreateSubscription(id, topic));
  holder.exists = kYes;
  return absl::OkStatus();
}

absl::Status Workload::AddSnapshot(const std::string& subscription) {
  const std::string id = NewId("snapshot");
  const Promises::Holder& source = promises_.holders.at(subscription);
  Promises::Holder& holder =
      promises_.holders[id] = {.topic = source.topic, .is_snapshot = true, .has = source.has};
  RETURN_IF_ERROR(client_->CreateSnapshot(id, subscription));
  holder.exists = kYes;
  return absl::OkStatus();
}

absl::Status Workload::Seek(const std::string& subscription, const Client::SeekTarget& target) {
  Promises::Holder& holder = promises_.holders.at(subscription);
  holder.seek = {target, NewId("seek")};
  if (const auto* snapshot = std::get_if<std::string>(&target)) {
    holder.has = promises_.holders.at(*snapshot).has;
  } else {
    for (auto& [data, has] : holder.has) has = promises_.unconfirmed.contains(data) ? kEither : kNo;
    broker_->RunFor(absl::Microseconds(1));
    Publish();  // Newer than the seek's time, so it stays however late the seek is carried out.
  }
  RETURN_IF_ERROR(client_->Seek(subscription, target, holder.seek->id).status());
  holder.seek->confirmed = true;
  return absl::OkStatus();
}

absl::Status Workload::Delete(const std::string& id) {
  Promises::Holder& holder = promises_.holders.at(id);
  holder.exists = kEither;
  RETURN_IF_ERROR(holder.is_snapshot ? client_->DeleteSnapshot(id)
                                     : client_->DeleteSubscription(id));
  holder = {.topic = "", .is_snapshot = holder.is_snapshot, .exists = kNo};
  return absl::OkStatus();
}

std::string Workload::Choose(bool snapshot) {
  std::vector<std::string> ids;
  for (const auto& [id, holder] : promises_.holders) {
    if (holder.is_snapshot == snapshot && holder.exists == kYes) ids.push_back(id);
  }
  return ids.empty() ? "" : ids[random_() % ids.size()];
}

}  // namespace tidings
