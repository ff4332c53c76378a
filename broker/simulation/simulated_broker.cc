#include "broker/simulation/simulated_broker.h"

#include "broker/api/handlers.h"
#include "common/check.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

class SimulatedCall final : public Call {
 public:
  explicit SimulatedCall(Reply<std::string> reply) : reply_(std::move(reply)) {}

  absl::Duration TimeLeft() const override { return absl::Seconds(1); }
  bool IsCancelled() const override { return false; }

  void Finish(absl::StatusOr<std::string> response) override {
    CHECK(reply_ != nullptr);
    std::exchange(reply_, nullptr)(std::move(response));
  }

 private:
  Reply<std::string> reply_;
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
      scheduler_(options.seed, options.now) {}

SimulatedBroker::~SimulatedBroker() = default;

absl::Status SimulatedBroker::Start() {
  ASSIGN_OR_RETURN(volume_,
                   Volume::Open(disk_.disk(), {.path = kFolder, .segment_bytes = kSegmentBytes}));
  const Node::Executors executors{.loops = {&scheduler_.AddExecutor(), &scheduler_.AddExecutor()},
                                  .log = scheduler_.AddExecutor(),
                                  .checkpoint = scheduler_.AddExecutor(),
                                  .reader = scheduler_.AddExecutor()};
  node_ = std::make_unique<Node>(
      *volume_, executors,
      Node::Options{.cache_bytes = kCacheBytes, .on_disk_failure = [this](const auto& status) {
                      disk_failure_.Update(status);
                    }});
  api_ = ApiOf(*node_);
  return node_->Recover();
}

void SimulatedBroker::Send(const std::string& method, const google::protobuf::MessageLite& request,
                           Reply<std::string> reply) {
  Call& call = *calls_.emplace_back(std::make_unique<SimulatedCall>(std::move(reply)));
  const absl::Status status = api_.unary.at(method)(request.SerializeAsString(), call);
  if (!status.ok()) call.Finish(status);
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
    if (!Step(limit)) return false;
  }
  return true;
}

bool SimulatedBroker::Step(absl::Duration limit) {
  disk_.RunBackgroundWork();
  return scheduler_.Step(limit);
}

}  // namespace tidings
