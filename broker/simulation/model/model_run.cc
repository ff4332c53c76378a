#include "broker/simulation/model/model_run.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "broker/simulation/model/model_checks.h"
#include "common/proto_time.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr int kSteps = 70;
constexpr size_t kMostSubscriptions = 3;
constexpr char kTopic[] = "orders";
constexpr char kWitness[] = "witness";  // Tells the model each message's id and publish time.
constexpr char kGraveyard[] = "graveyard";

// The longest that a call on messages, and that any other step, may take.
constexpr absl::Duration kCallTime = absl::Seconds(1);
constexpr absl::Duration kChangeTime = absl::Seconds(4);
constexpr absl::Duration kReportTime = absl::Milliseconds(300);

// Ends a run without a fault.
absl::Status Race() { return absl::CancelledError("two timers race, so either outcome is right"); }

std::string LabelsOf(const Received& messages) {
  return absl::StrJoin(messages, " ", [](std::string* text, const auto& received) {
    absl::StrAppend(text, Label(received.message().data()), "/", received.ack_id());
  });
}

class ModelRun {
 public:
  ModelRun(uint64_t seed, RequestTap plant, ModelOutcome& outcome)
      : random_(seed), plant_(std::move(plant)), outcome_(outcome) {}

  absl::Status Run() {
    RETURN_IF_ERROR(Prepare());
    // Each run favours other steps, and so gets to states that an even mix seldom does.
    std::vector<const Step*> deck;
    for (const Step& step : kAllSteps) {
      deck.insert(deck.end(), step.weight * Any({1, 1, 3}), &step);
    }
    for (int i = 0; i < kSteps; ++i) {
      id_ = std::next(models_.begin(), Below(models_.size()))->first;
      RETURN_IF_ERROR(Take(*deck[Below(deck.size())]));
    }
    return absl::OkStatus();
  }

  void CountTotals() {
    for (const auto& [id, model] : models_) {
      const v1::MessageTotals totals = model.Figures().totals();
      outcome_.counts["delivered"] += std::ssize(model.delivered());
      outcome_.counts["filtered"] += totals.filtered();
      outcome_.counts["acked"] += totals.acked();
      outcome_.counts["expired"] += totals.expired();
      outcome_.counts["dead-lettered"] += totals.dead_lettered();
    }
  }

 private:
  struct Step {
    absl::Status (ModelRun::*take)();
    int weight;
    absl::Duration time;  // In which no timer may be due.
  };
  static const std::array<Step, 13> kAllSteps;

  absl::Status Prepare() {
    shards_ = 1 + Below(3);
    keys_ = Any({1, 2, 6});
    limits_ = RandomMemoryLimits(random_);
    RETURN_IF_ERROR(Start(SimulatedBroker::Options().now, SimulatedBroker::EmptyImage()));
    topic_.retention = absl::Minutes(Any({0, 0, 15}));
    Note(shards_, " shards; the topic retains for ", absl::FormatDuration(topic_.retention));
    RETURN_IF_ERROR(client().CreateTopic(
        kTopic, topic_.retention == absl::ZeroDuration()
                    ? ""
                    : absl::StrCat("message_retention_duration { ",
                                   ToProto(topic_.retention).ShortDebugString(), " }")));
    RETURN_IF_ERROR(client().CreateTopic(Features::kDeadLetterTopic));
    RETURN_IF_ERROR(client().CreateSubscription(kGraveyard, Features::kDeadLetterTopic));
    RETURN_IF_ERROR(client().CreateSubscription(kWitness, kTopic));
    return Subscribe();
  }

  absl::Status Start(absl::Time now, DiskImage image) {
    broker_ = std::make_unique<SimulatedBroker>(
        SimulatedBroker::Options{.seed = random_(),
                                 .now = now,
                                 .image = std::move(image),
                                 .shards = shards_,
                                 .node = {.feed_limits = limits_}});
    broker_->request_tap = plant_;
    return broker_->Start();
  }

  absl::Status Take(const Step& step) {
    RETURN_IF_ERROR(FireTimersWithin(step.time));
    began_ = Now();
    RETURN_IF_ERROR((this->*step.take)());
    if (step.time > absl::ZeroDuration() && Now() > began_ + step.time) {
      return absl::InternalError("the step took " + absl::FormatDuration(Now() - began_));
    }
    RETURN_IF_ERROR(FireTimersWithin(kCallTime));
    broker_->RunFor(kReportTime);
    ++outcome_.counts["steps"];
    RETURN_IF_ERROR(CheckFigures(client(), models_));
    return EmptyGraveyard();
  }

  // Lets time pass until no timer's window begins within `quiet`, nor before `until`.
  absl::Status FireTimersWithin(absl::Duration quiet, absl::Time until = absl::InfinitePast()) {
    for (;;) {
      std::optional<SubscriptionModel::Timer> first;
      SubscriptionModel* owner = nullptr;
      for (auto& [id, model] : models_) {
        for (const SubscriptionModel::Timer& timer : model.Timers()) {
          if (first && first->window.from <= timer.window.from) continue;
          first = timer;
          owner = &model;
        }
      }
      if (!first || first->window.from > std::max(Now() + quiet, until)) return absl::OkStatus();
      if (owner->Races(*first)) return Race();
      SkipTo(first->window.from);
      broker_->RunFor(first->window.until - Now());
      owner->Fire(*first);
    }
  }

  // Saves running the broker's idle ticks.
  void SkipTo(absl::Time time) {
    broker_->scheduler().Skip(std::max(time - absl::Seconds(1) - Now(), absl::ZeroDuration()));
  }

  absl::Status EmptyGraveyard() {
    Messages expected;
    for (auto& [id, model] : models_) {
      for (const int message : model.TakeDeadLetters()) {
        expected.push_back(
            AsDeadLetter(topic_.messages[message], id, model.features().max_attempts));
      }
    }
    const v1::SubscriptionBacklog report = client().Reports()[kGraveyard];
    if (report.regions().empty()) return absl::InternalError("the graveyard reports no backlog");
    ASSIGN_OR_RETURN(const Received arrived, Consume(kGraveyard, report.regions(0).messages()));
    return CheckDeadLetters(arrived, expected);
  }

  absl::StatusOr<Received> Consume(const std::string& subscription, int64_t count) {
    Received all;
    while (std::ssize(all) < count) {
      ASSIGN_OR_RETURN(const Received more, client().Pull(subscription, 1000));
      if (more.empty()) return absl::InternalError(subscription + " lacks a message");
      RETURN_IF_ERROR(client().Ack(subscription, more));
      all.insert(all.end(), more.begin(), more.end());
    }
    return all;
  }

  absl::Status Subscribe() {
    if (models_.size() == kMostSubscriptions) return absl::OkStatus();
    Features features = Features::Random(random_);
    if (Below(2) == 0) features.retry = {absl::Seconds(Any({0, 3})), absl::Seconds(Any({5, 40}))};
    features.lease = absl::Seconds(Any({10, 60}));
    features.retention = absl::Minutes(Any({10, 20}));
    features.retains_acked = Below(2) == 0;
    id_ = absl::StrCat("sub", models_.size());
    Note("create with ", features.Settings());
    models_.try_emplace(id_, topic_, features);
    return client().CreateSubscription(id_, kTopic, features.Settings());
  }

  absl::Status Publish() {
    const std::string key = RandomKey(random_, keys_);
    Messages messages;
    for (int i = 0, count = 1 + Below(4); i < count; ++i) {
      const std::string label = LabelOf(static_cast<int>(topic_.messages.size()) + i);
      messages.push_back(RandomMessage(random_, label + std::string(Below(30), ' '), key));
      Note("publish ", label, " ", key, " ", AttributeOf(messages.back(), "color"));
    }
    RETURN_IF_ERROR(client().PublishMessages(kTopic, messages));
    ASSIGN_OR_RETURN(const Received witnessed, Consume(kWitness, std::ssize(messages)));
    for (size_t i = 0; i < messages.size(); ++i) {
      messages[i].set_message_id(witnessed[i].message().message_id());
      *messages[i].mutable_publish_time() = witnessed[i].message().publish_time();
      topic_.messages.push_back(messages[i]);
      for (auto& [id, model] : models_) {
        model.OnPublished(static_cast<int>(topic_.messages.size()) - 1);
      }
    }
    return absl::OkStatus();
  }

  absl::Status Pull() {
    const int most = Any({1, 3, 1000, 1000});
    ASSIGN_OR_RETURN(const Received response, client().Pull(id_, most));
    Note("pull up to ", most, ": ", LabelsOf(response));
    if (std::ssize(response) > most) return absl::InternalError("the response is too long");
    return model().OnPulled(response, {began_, Now()});
  }

  // Some of the leased messages, and now and then any delivery that there has been.
  Received SomeDeliveries() {
    Received some = model().Leased();
    std::ranges::shuffle(some, random_);
    if (Below(2) == 0) some.resize(Below(some.size() + 1));
    const Received& all = model().delivered();
    for (int stale = all.empty() ? 0 : Any({0, 0, 1, 3}); stale > 0; --stale) {
      const size_t age = Below(Below(2) == 0 ? all.size() : std::min<size_t>(all.size(), 8));
      const pubsub::ReceivedMessage& any = all[all.size() - 1 - age];
      const auto is_same = [&](const auto& other) { return other.ack_id() == any.ack_id(); };
      if (std::ranges::none_of(some, is_same)) some.push_back(any);
    }
    return some;
  }

  absl::Status Ack() {
    const Received some = SomeDeliveries();
    if (some.empty()) return absl::OkStatus();
    Note("ack ", LabelsOf(some));
    const RefusedIds refusals = model().Ack(some);
    for (const auto& [ack_id, reason] : refusals) ++outcome_.counts[reason];
    return CheckAnswer(client().Ack(id_, some), refusals);
  }

  absl::Status SetDeadline(const Received& some, int seconds) {
    if (some.empty()) return absl::OkStatus();
    Note("set a deadline of ", seconds, " s for ", LabelsOf(some));
    const absl::Status answer = client().SetDeadline(id_, some, seconds);
    return CheckAnswer(answer, model().SetDeadline(some, absl::Seconds(seconds), {began_, Now()}));
  }

  absl::Status Nack() { return SetDeadline(SomeDeliveries(), 0); }
  absl::Status NackAll() { return SetDeadline(model().Leased(), 0); }
  absl::Status Extend() { return SetDeadline(SomeDeliveries(), Any({2, 30, 100, 600})); }

  // Uses up attempts, which single steps would seldom do.
  absl::Status FailRepeatedly() {
    for (int round = Below(5); round >= 0; --round) {
      RETURN_IF_ERROR(Take({&ModelRun::Pull, 0, kCallTime}));
      RETURN_IF_ERROR(Take({&ModelRun::NackAll, 0, kCallTime}));
      if (model().features().retry) RETURN_IF_ERROR(WaitFor(absl::Seconds(Any({3, 12}))));
    }
    return absl::OkStatus();
  }

  absl::Status WaitFor(absl::Duration duration) {
    Note("wait ", absl::FormatDuration(duration));
    const absl::Time until = Now() + duration;
    RETURN_IF_ERROR(FireTimersWithin(absl::ZeroDuration(), until));
    SkipTo(until);
    return absl::OkStatus();
  }

  absl::Status Wait() { return WaitFor(absl::Seconds(Any({3, 8, 8, 30, 70, 300, 500}))); }

  absl::Status Peek() {
    const int page_size = Any({1, 4, 1000});
    Note("peek in pages of ", page_size);
    ASSIGN_OR_RETURN(const Messages peeked, client().Peek(id_, page_size));
    return CheckPeek(peeked, model());
  }

  absl::Status TakeSnapshot() {
    const std::string name = absl::StrCat("snapshot", snapshots_.size());
    Note("take ", name);
    snapshots_.push_back(model().TakeSnapshot());
    return client().CreateSnapshot(name, id_);
  }

  absl::Status Seek(const Client::SeekTarget& target) {
    return client().Seek(id_, target, absl::StrCat(++outcome_.counts["seeks"])).status();
  }

  absl::Status SeekToSnapshot() {
    if (snapshots_.empty()) return absl::OkStatus();
    const int number = Below(snapshots_.size());
    Note("seek to snapshot", number);
    RETURN_IF_ERROR(Seek(absl::StrCat("snapshot", number)));
    model().Seek(snapshots_[number], Now());
    return absl::OkStatus();
  }

  absl::Status SeekToTime() {
    absl::Time time = Any({absl::UnixEpoch(), Now() + absl::Hours(1)});
    if (!topic_.messages.empty() && Below(3) != 0) {
      const int message = Below(topic_.messages.size());
      time = FromProto(topic_.messages[message].publish_time()) + absl::Microseconds(Below(2));
      Note("aim at ", LabelOf(message));
    }
    Note("seek to ", absl::FormatTime(time, absl::UTCTimeZone()));
    RETURN_IF_ERROR(Seek(time));
    model().Seek(time, Now());
    return absl::OkStatus();
  }

  absl::Status Restart() {
    const bool loses_power = Below(2) == 0;
    Note(loses_power ? "cut the power" : "kill the broker");
    ++outcome_.counts["restarts"];
    const DiskImage& image = broker_->disk().image();
    RETURN_IF_ERROR(Start(Now() + absl::Seconds(1),
                          loses_power ? image.AfterPowerLoss(random_) : image.AfterKill()));
    RETURN_IF_ERROR(client().GetSubscription(id_));
    for (auto& [id, model] : models_) model.OnRestarted({began_, Now()});
    return absl::OkStatus();
  }

  template <typename... Words>
  void Note(const Words&... words) {
    const double seconds = absl::ToDoubleSeconds(Now() - SimulatedBroker::Options().now);
    absl::StrAppend(&outcome_.steps, "\n  ", seconds, " s ", id_, ": ", words...);
  }

  int Below(size_t limit) { return static_cast<int>(random_() % limit); }
  template <typename T>
  T Any(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }

  absl::Time Now() { return broker_->scheduler().now(); }
  Client client() { return Client(*broker_); }
  SubscriptionModel& model() { return models_.at(id_); }

  std::mt19937_64 random_;
  const RequestTap plant_;
  ModelOutcome& outcome_;
  uint32_t shards_ = 1;
  int keys_ = 1;
  FeedLimits limits_;
  std::unique_ptr<SimulatedBroker> broker_;

  SubscriptionModel::Topic topic_;
  Models models_;
  std::vector<SubscriptionModel::Snapshot> snapshots_;

  // The subscription of the step in hand, and when that began.
  std::string id_;
  absl::Time began_;
};

const std::array<ModelRun::Step, 13> ModelRun::kAllSteps{{
    {&ModelRun::Publish, 8, kCallTime},
    {&ModelRun::Pull, 12, kCallTime},
    {&ModelRun::Ack, 6, kCallTime},
    {&ModelRun::Nack, 3, kCallTime},
    {&ModelRun::Extend, 2, kCallTime},
    {&ModelRun::FailRepeatedly, 1, absl::ZeroDuration()},
    {&ModelRun::Wait, 3, absl::ZeroDuration()},
    {&ModelRun::Peek, 1, kChangeTime},
    {&ModelRun::Subscribe, 1, kChangeTime},
    {&ModelRun::TakeSnapshot, 1, kChangeTime},
    {&ModelRun::SeekToSnapshot, 1, kChangeTime},
    {&ModelRun::SeekToTime, 1, kChangeTime},
    {&ModelRun::Restart, 2, kChangeTime},
}};

}  // namespace

ModelOutcome RunAgainstModel(uint64_t seed, const RequestTap& plant) {
  ModelOutcome outcome;
  ModelRun run(seed, plant, outcome);
  outcome.verdict = run.Run();
  run.CountTotals();
  if (outcome.verdict == Race()) {
    ++outcome.counts["runs ended by a race"];
    outcome.verdict = absl::OkStatus();
  }
  return outcome;
}

}  // namespace tidings
