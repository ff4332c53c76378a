#include "broker/simulation/simulated_broker.h"

#include "absl/strings/match.h"
#include "broker/api/handlers.h"
#include "common/check.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

class SimulatedCall final : public Call {
 public:
  SimulatedCall(absl::Duration timeout, const int& cancellations, Reply<std::string> reply)
      : timeout_(timeout), cancellations_(cancellations), reply_(std::move(reply)) {}

  absl::Duration TimeLeft() const override { return timeout_; }
  bool IsCancelled() const override { return cancellations_ != earlier_cancellations_; }

  void Finish(absl::StatusOr<std::string> response) override {
    CHECK(reply_ != nullptr);
    std::exchange(reply_, nullptr)(std::move(response));
  }

 private:
  const absl::Duration timeout_;
  const int& cancellations_;
  const int earlier_cancellations_ = cancellations_;
  Reply<std::string> reply_;
};

class SimulatedStream final : public Stream {
 public:
  SimulatedStream(Executor& executor, Reply<std::string> reader)
      : executor_(executor), reader_(std::move(reader)) {}

  void Read() override {}
  bool Write(std::string response) override {
    if (finished_) return false;
    executor_.Post([this, response = std::move(response)] {
      reader_(response);
      handler->OnWritten();
    });
    return true;
  }
  void Finish(const absl::Status& status) override {
    if (std::exchange(finished_, true)) return;
    executor_.Post([this, status] {
      handler->OnEnded();
      reader_(status.ok() ? absl::CancelledError() : status);
    });
  }

  StreamHandler* handler = nullptr;

 private:
  Executor& executor_;
  Reply<std::string> reader_;
  bool finished_ = false;
};

}  // namespace

DiskImage SimulatedBroker::EmptyImage() {
  DiskImage image;
  image.Create(kFolder);
  image.SyncFolder("");
  return image;
}

SimulatedBroker::SimulatedBroker(Options options)
    : disk_(std::move(options.image),
            [this, observer = std::move(options.observer)](auto operation, const auto& path) {
              if (operation == SimulatedDisk::Operation::kSync) scheduler_.Yield();
              return observer ? observer(operation, path) : SimulatedDisk::Outcome::kDone;
            }),
      options_(std::move(options)),
      own_scheduler_(options_.scheduler != nullptr
                         ? nullptr
                         : std::make_unique<Scheduler>(options_.seed, options_.now)),
      scheduler_(own_scheduler_ ? *own_scheduler_ : *options_.scheduler),
      process_{scheduler_.uptime()},
      inbox_(scheduler_.AddExecutor(&process_)) {}

SimulatedBroker::~SimulatedBroker() {
  Die();
  scheduler_.Remove(process_);
}

absl::Status SimulatedBroker::Start() {
  ASSIGN_OR_RETURN(volume_, Volume::Open(disk_.disk(), {.path = kFolder,
                                                        .shards = options_.shards,
                                                        .segment_bytes = kSegmentBytes,
                                                        .node = NodeOf(options_.new_member_id),
                                                        .member_id = options_.new_member_id}));
  const auto add = [this]() -> Executor& { return scheduler_.AddExecutor(&process_); };
  const Node::Executors executors{
      .loops = {&add(), &add()}, .log = add(), .checkpoint = add(), .reader = add()};
  Node::Options options = options_.node;
  options.cache_bytes = kCacheBytes;
  options.seed = options_.seed;
  options.http = &http_;
  options.on_disk_failure = [this](const auto& status) { disk_failure_.Update(status); };
  node_ = std::make_unique<Node>(*volume_, executors, options);
  api_ = ApiOf(*node_);
  return node_->Recover();
}

void SimulatedBroker::Send(const std::string& method, const google::protobuf::MessageLite& request,
                           Reply<std::string> reply) {
  // A Pull that finds nothing waits for as long as it may.
  const absl::Duration timeout = absl::EndsWith(method, "/Pull") ? absl::Seconds(1) : timeout_;
  Call& call = *calls_.emplace_back(std::make_unique<SimulatedCall>(
      timeout, cancellations_, [this, reply = std::move(reply)](auto response) mutable {
        if (!is_dead()) reply(std::move(response));
      }));
  std::string wire = request.SerializeAsString();
  if (request_tap) request_tap(method, wire);
  Task handle = [this, &call, method, wire = std::move(wire)] {
    if (const absl::Status status = api_.unary.at(method)(wire, call); !status.ok()) {
      call.Finish(status);
    }
  };
  process_.paused_until > scheduler_.uptime() ? inbox_.Post(std::move(handle)) : handle();
}

HangUp SimulatedBroker::Open(const std::string& method,
                             const google::protobuf::MessageLite& request,
                             Reply<std::string> reader) {
  const auto stream = std::make_shared<SimulatedStream>(inbox_, std::move(reader));
  stream->handler = streams_.emplace_back(api_.streaming.at(method)(stream)).get();
  inbox_.Post([stream, wire = request.SerializeAsString()] {
    stream->handler->OnStart();
    stream->handler->OnRequest(wire);
  });
  return [open = stream.get()] { open->Finish(absl::CancelledError()); };
}

void SimulatedBroker::ReadBacklogs(absl::AnyInvocable<void(v1::BacklogUpdate)> reply) {
  node_->backlogs().Read(std::move(reply));
}

void SimulatedBroker::RunFor(absl::Duration duration) {
  const absl::Duration limit = scheduler_.uptime() + duration;
  while (Step(limit)) {
  }
}

bool SimulatedBroker::RunUntil(const std::function<bool()>& condition) {
  const absl::Duration limit = scheduler_.uptime() + absl::Minutes(1);
  while (!condition()) {
    if (is_dead() || !Step(limit)) return false;
  }
  return true;
}

bool SimulatedBroker::Step(absl::Duration limit) {
  disk_.RunBackgroundWork();
  return scheduler_.Step(limit);
}

}  // namespace tidings
