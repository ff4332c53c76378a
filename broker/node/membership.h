#pragma once

#include <atomic>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "broker/cluster/cluster_clock.h"
#include "broker/cluster/cluster_view.h"
#include "broker/cluster/disk_room.h"
#include "broker/peers/links.h"
#include "broker/storage/log_writer.h"
#include "broker/storage/volume.h"

namespace tidings {

// This broker's place in its cluster. It trades statuses with the others, founds or joins the
// cluster, and knows when it is ready. Its loop owns it, except where a comment says otherwise.
class Membership {
 public:
  struct Parts {
    Executor& loop;
    Executor& disk;  // May block.
    Volume& volume;
    Links& links;
    ClusterView& view;
    ClusterClock& clock;
    DiskRoom& room;
    std::string zone;
    std::vector<std::string> peers;  // By node id.
    uint64_t seed;
    // Starts the groups of a cluster that is founded after Load.
    std::function<void(const stored::Roster&)> found;
    DiskFailureHandler on_failure;
  };

  explicit Membership(Parts parts);

  // Founds a cluster if it is to be alone. If `survivor_of` is its cluster's id, it leaves that for
  // a new one. Call it before the loop runs.
  absl::Status Load(std::optional<uint64_t> survivor_of);
  const stored::Identity& identity() const { return identity_; }
  // Its groups have been taken over, and a checkpoint holds them.
  void FinishTakingOver();

  // Takes the addresses and the clocks of the members that the roster now has.
  void FollowRoster();
  void Tick();
  void SetPhase(wire::Status::Phase phase);

  // These are thread-safe, and the last waits for the disk.
  uint64_t cluster_id() const { return cluster_id_; }
  bool is_ready() const { return ready_; }
  absl::Status MeasureDisk();

  // This broker as a roster has it.
  stored::Roster::Member AsMember() const;

 private:
  void OnStatus(const Links::Sender& sender, wire::Status status);
  void AnnounceSoon();
  void Announce();

  void SeekCluster();
  stored::Identity Founded(std::vector<stored::Roster::Member> members);
  uint64_t NewClusterId();
  void Save(stored::Identity identity, Task then);
  void Adopt(const stored::Identity& identity);

  bool HasCaughtUp() const;
  bool IsOutnumbered() const;
  void UpdateReadiness();
  int64_t ShareOf(int64_t room_bytes) const;

  const Parts parts_;
  std::mt19937_64 random_;
  stored::Identity identity_;
  bool saving_ = false;
  wire::Status::Phase phase_ = wire::Status::RUNNING;
  bool caught_up_ = false;
  absl::Duration in_touch_at_;

  std::atomic<uint64_t> cluster_id_ = 0;
  std::atomic<bool> ready_ = false;
  std::atomic<bool> announcing_ = false;
  std::atomic<bool> has_past_;
  std::atomic<int64_t> room_bytes_ = 0;
  std::atomic<MemberId> last_misfit_ = 0;
};

}  // namespace tidings
