#pragma once

#include <functional>
#include <memory>
#include <string>

#include "broker/simulation/disk_image.h"
#include "broker/storage/disk.h"

namespace tidings {

// A Disk over a DiskImage, for our files and RocksDB's. Not thread-safe.
class SimulatedDisk {
 public:
  enum class Operation { kCreate, kWrite, kSync, kRename, kDelete };
  enum class Outcome { kDone, kFailed, kSilentlySkipped };

  // Called before each change to the disk, and decides how it goes.
  using Observer = std::function<Outcome(Operation, const std::string& path)>;

  SimulatedDisk(DiskImage image, Observer observer);
  ~SimulatedDisk();

  Disk& disk();
  DiskImage& image();
  void SetFreeBytes(uint64_t bytes);

  // Runs RocksDB's waiting flushes and compactions, which get no threads of their own.
  void RunBackgroundWork();

 private:
  class Env;
  const std::unique_ptr<Env> env_;
};

}  // namespace tidings
