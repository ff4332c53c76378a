#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "broker/api/api.h"
#include "broker/node/node.h"
#include "broker/simulation/scheduler.h"
#include "broker/simulation/simulated_disk.h"
#include "broker/simulation/simulated_http.h"
#include "tidings/v1/admin.pb.h"

namespace tidings {

// Cancels a streaming call. Not after its broker has stopped.
using HangUp = std::function<void()>;
// May change a unary call's encoded request, to plant a bug.
using RequestTap = std::function<void(const std::string& method, std::string& request)>;

// One life of a real broker, from its API's handlers down, on simulated threads, clocks and disk.
// It works only inside RunFor and RunUntil. Not thread-safe.
class SimulatedBroker {
 public:
  struct Options {
    uint64_t seed = 1;
    absl::Time now = absl::FromUnixSeconds(1'800'000'000);
    DiskImage image = EmptyImage();
    SimulatedDisk::Observer observer{};

    // For one of several. The scheduler takes the place of `now`.
    Scheduler* scheduler = nullptr;
    MemberId new_member_id = kMaxNodes;
    std::optional<uint32_t> shards{};
    Node::Options node{};
  };

  static constexpr char kFolder[] = "/data";

  // Small, so that a few messages fill segments and overflow the cache.
  static constexpr uint32_t kSegmentBytes = 8 << 10;
  static constexpr size_t kCacheBytes = 8 << 10;

  static DiskImage EmptyImage();

  explicit SimulatedBroker(Options options);
  ~SimulatedBroker();

  // Opens the volume and recovers. Call it first.
  absl::Status Start();

  // Nothing of it runs or answers from now on. It may be called inside one of its tasks.
  void Die() { process_.paused_until = absl::InfiniteDuration(); }
  bool is_dead() const { return process_.paused_until == absl::InfiniteDuration(); }

  void SetCallTimeout(absl::Duration timeout) { timeout_ = timeout; }
  // Those who have sent unary calls give up on them.
  void CancelCalls() { ++cancellations_; }
  // `method` is a full name. `reply` gets the encoded response, perhaps inside this call.
  void Send(const std::string& method, const google::protobuf::MessageLite& request,
            Reply<std::string> reply);

  // Sends one request on a streaming call. `reader` gets each response, and then how it ended.
  HangUp Open(const std::string& method, const google::protobuf::MessageLite& request,
              Reply<std::string> reader);
  // Every subscription's backlog.
  void ReadBacklogs(absl::AnyInvocable<void(v1::BacklogUpdate)> reply);

  void RunFor(absl::Duration duration);

  // False if it does not hold within a minute, or the broker dies.
  bool RunUntil(const std::function<bool()>& condition);

  Scheduler& scheduler() { return scheduler_; }
  Scheduler::Process& process() { return process_; }
  // Stands for the threads of gRPC and of the network.
  Executor& inbox() { return inbox_; }
  Node& node() { return *node_; }
  Volume& volume() { return *volume_; }
  SimulatedDisk& disk() { return disk_; }

  // What a real broker would have exited with. This one goes on, to show that it does no harm.
  const absl::Status& disk_failure() const { return disk_failure_; }

  RequestTap request_tap;
  PushEndpoint push_endpoint;

 private:
  bool Step(absl::Duration limit);

  SimulatedDisk disk_;
  const Options options_;
  std::unique_ptr<Scheduler> own_scheduler_;
  Scheduler& scheduler_;
  Scheduler::Process process_;
  Executor& inbox_;
  std::list<std::unique_ptr<Call>> calls_;
  std::list<std::shared_ptr<StreamHandler>> streams_;
  std::unique_ptr<Volume> volume_;
  std::unique_ptr<Node> node_;
  SimulatedHttp http_{inbox_, push_endpoint};
  Api api_;
  absl::Duration timeout_ = absl::Minutes(1);
  int cancellations_ = 0;
  absl::Status disk_failure_;
};

}  // namespace tidings
