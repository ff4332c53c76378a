#include "broker/simulation/nemesis.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace tidings {
namespace {

std::vector<std::string> FilesIn(const DiskImage& image, const std::string& name) {
  const std::string folder = absl::StrCat(SimulatedBroker::kFolder, "/", name);
  std::vector<std::string> paths = image.Children(folder);
  for (std::string& path : paths) path.insert(0, folder + "/");
  return paths;
}

}  // namespace

void Nemesis::Strike() {
  const std::vector<int> running = cluster_.RunningNodes();
  if (running.empty()) return Supervise();
  // Leaders are the most telling victims.
  const auto group = static_cast<GroupId>(random_() % (cluster_.options().shards + 1));
  const int any = running[random_() % running.size()];
  const int node = random_() % 3 == 0 ? any : cluster_.LeaderOf(group).value_or(any);
  switch (random_() % 16) {
    case 0:
    case 1:
      return Crash(node);
    case 2:
      Note("create, and crash all");
      load_.ChangeCatalog();
      for (const int victim : running) cluster_.Stop(victim, AnyDeath());
      return Supervise();
    case 3:
      Note("pause", node);
      cluster_.broker(node)->process().paused_until =
          cluster_.scheduler().uptime() + absl::Milliseconds(random_() % 4000);
      return;
    case 4:
    case 5:
      return Partition(node);
    case 6:
      Note("bad weather");
      return cluster_.network().SetWeather({.lost = static_cast<int>(random_() % 150),
                                            .late = static_cast<int>(random_() % 150),
                                            .repeated = static_cast<int>(random_() % 100)});
    case 7:
      return JumpClock(node);
    case 8:
      return FlipBits(any);
    case 9:
      return SpoilVolume(node);
    case 10:
    case 11:
      return Resize();
    case 12:
      Note("change the catalog");
      return load_.ChangeCatalog();
    case 13:
      Note("stop", node);
      return cluster_.Depart(node, absl::Milliseconds(500));
    default:
      Note("mend");
      cluster_.network().Heal();
      return Supervise();
  }
}

void Nemesis::Crash(int node) {
  const uint64_t how = random_() % 4;
  Note(how == 0 ? "crash" : how == 1 ? "fail a disk change" : "crash at a disk change", node);
  how == 0 ? cluster_.Stop(node, AnyDeath()) : cluster_.DoomAtDisk(node, AnyDeath(), how == 1);
  if (random_() % 2 == 0) return;
  cluster_.RunFor(absl::Milliseconds(random_() % 300));
  Note("restart");
  Supervise();
}

void Nemesis::Partition(int node) {
  const uint64_t kind = random_() % 4;
  Note(std::array{"isolate", "mute", "deafen", "cut some links of"}[kind], node);
  for (int other = 0; other < SimulatedCluster::kMostNodes; ++other) {
    if (kind == 3 ? random_() % 2 == 0 : kind != 2) cluster_.network().Cut(node, other);
    if (kind == 3 ? random_() % 2 == 0 : kind != 1) cluster_.network().Cut(other, node);
  }
}

// By more than messages are kept. Only a majority of right clocks can outvote it.
void Nemesis::JumpClock(int node) {
  if (size_ < 3 || !size_is_stored_ || wrong_clock_.value_or(node) != node) return;
  if (!cluster_.IsSettled() || cluster_.RunningNodes().size() < 3) return;
  Note("jump the clock of", node);
  needs_three_ = true;
  wrong_clock_ = node;
  cluster_.SetClockError(node, absl::Hours(24 * 40) * (random_() % 2 == 0 ? 1 : -1));
}

// Each publish request on one broker at most, but any number of brokers.
void Nemesis::FlipBits(int node) {
  if (size_ < 3 || !size_is_stored_ || has_spoilt_ || history_.confirmed().empty()) return;
  if (!cluster_.IsSettled()) return;
  const std::vector<std::string> confirmed = history_.confirmed();
  cluster_.RunFor(absl::Milliseconds(200));
  if (!cluster_.IsSettled()) return;
  Note("flip bits on", node);
  needs_three_ = true;
  cluster_.Stop(node, Death::kKill);
  for (int i = 0; i < 3; ++i) {
    const size_t age =
        random_() % (random_() % 2 == 0 ? confirmed.size() : std::min<size_t>(confirmed.size(), 5));
    const std::string& data = confirmed[confirmed.size() - 1 - age];
    if (!flipped_.insert(history_.SentAt(data)).second) continue;
    for (const std::string& path : FilesIn(cluster_.image(node), "segments")) {
      std::string& bytes = cluster_.image(node).Find(path)->bytes;
      if (const size_t at = bytes.find(data); at != std::string::npos) bytes[at] ^= 1;
    }
  }
  Supervise();
}

void Nemesis::SpoilVolume(int node) {
  // Damage can lie hidden, and cost that broker its volume at any later time.
  if (size_ < 3 || !size_is_stored_ || has_spoilt_ || !cluster_.IsSettled()) return;
  needs_three_ = true;
  cluster_.Stop(node, Death::kKill);
  DiskImage& image = cluster_.image(node);
  const uint64_t how = random_() % 4;
  Note(std::array{"wipe", "delete a file of", "cut a file of", "flip any bit of"}[how], node);
  const std::vector<std::string> paths = FilesIn(image, random_() % 2 == 0 ? "segments" : "index");
  const std::string& path = paths[random_() % paths.size()];
  const DiskImage::FilePtr file = image.Find(path);
  has_spoilt_ |= how != 0;
  if (how == 0) image = SimulatedBroker::EmptyImage();
  if (how == 1) image.Remove(path);
  if (how == 2 && file->written > 0) file->Resize(random_() % file->written);
  if (how == 3 && file->written > 0) file->bytes[random_() % file->written] ^= 4;
  if (random_() % 2 == 0) Supervise();
}

void Nemesis::Resize() {
  size_ = std::array{needs_three_ ? 3 : 1, 3, 4, 5}[random_() % 4];
  started_ = std::max(started_, size_);
  size_is_stored_ = false;
  Note("resize to", size_);
  Supervise();
}

void Nemesis::Supervise() {
  for (int node = 0; node < started_; ++node) {
    if (cluster_.broker(node) != nullptr) continue;
    if (const absl::Status status = cluster_.Start(node); !status.ok()) {
      return history_.Fail(absl::StrCat("broker ", node, " does not start: ", status.ToString()));
    }
  }
  if (!size_is_stored_) {
    // One whose disk has failed may have exited while another started.
    SimulatedBroker* broker = cluster_.broker(static_cast<int>(random_() % started_));
    size_is_stored_ = broker != nullptr && Client(*broker).Resize(size_).ok();
  }
  // As the operator does.
  while (size_is_stored_ && started_ > size_ && cluster_.broker(0) != nullptr) {
    const v1::Cluster cluster = cluster_.broker(0)->node().Describe();
    if (static_cast<int>(cluster.size()) != size_ ||
        static_cast<int>(cluster.needed_brokers()) >= started_) {
      return;
    }
    Note("remove", --started_);
    cluster_.Stop(started_, Death::kKill);
  }
}

bool Nemesis::Heal() {
  Note("heal");
  cluster_.network().Heal();
  // Settled for longer than any fault in hand can take to strike.
  int calm = 0;
  for (int round = 0; round < 240 && calm < 3 && history_.verdict().ok(); ++round) {
    Supervise();
    cluster_.RunFor(absl::Milliseconds(250));
    const bool is_calm = size_is_stored_ && started_ == size_ && cluster_.IsSettled();
    calm = is_calm && !cluster_.CancelDooms() ? calm + 1 : 0;
  }
  return calm == 3;
}

void Nemesis::Note(const std::string& what, int node) {
  absl::StrAppend(&story_, "\n  ", absl::ToInt64Milliseconds(cluster_.scheduler().uptime()),
                  " ms: ", what, node < 0 ? "" : absl::StrCat(" ", node));
}

}  // namespace tidings
