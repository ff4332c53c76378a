#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "broker/api/api.h"
#include "broker/simulation/scheduler.h"
#include "broker/simulation/simulated_disk.h"
#include "tidings/v1/admin.pb.h"

namespace tidings {

class Node;
class Volume;

// One life of a real broker, from its API's handlers down, on simulated threads, clocks and disk.
// It works only inside RunFor and RunUntil. Not thread-safe.
class SimulatedBroker {
 public:
  struct Options {
    uint64_t seed = 1;
    absl::Time now = absl::FromUnixSeconds(1'800'000'000);
    DiskImage image = EmptyImage();
    SimulatedDisk::Observer observer{};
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

  // `method` is a full name. `reply` gets the encoded response, perhaps inside this call.
  void Send(const std::string& method, const google::protobuf::MessageLite& request,
            Reply<std::string> reply);

  // Every subscription's backlog.
  void ReadBacklogs(absl::AnyInvocable<void(v1::BacklogUpdate)> reply);

  void RunFor(absl::Duration duration);

  // False if it does not hold within a minute.
  bool RunUntil(const std::function<bool()>& condition);

  Scheduler& scheduler() { return scheduler_; }
  SimulatedDisk& disk() { return disk_; }

  // What a real broker would have exited with. This one goes on, to show that it does no harm.
  const absl::Status& disk_failure() const { return disk_failure_; }

 private:
  bool Step(absl::Duration limit);

  SimulatedDisk disk_;
  Scheduler scheduler_;
  std::list<std::unique_ptr<Call>> calls_;
  std::unique_ptr<Volume> volume_;
  std::unique_ptr<Node> node_;
  Api api_;
  absl::Status disk_failure_;
};

}  // namespace tidings
