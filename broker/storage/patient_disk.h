#pragma once

#include <rocksdb/env.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "broker/storage/disk.h"
#include "broker/storage/volume.h"

namespace tidings {

// The real disk, except that nothing fails for lack of space. It gives up a piece of a ballast in
// `folder`, or else waits until there is space. The ballast grows back whenever the free space is
// measured. It has to outlive the files that it opens.
absl::StatusOr<std::unique_ptr<Disk>> OpenPatientDisk(const std::string& folder);

// Scales the segments and the reserve down to suit a small disk at `options.path`.
Volume::Options SizedForDisk(Volume::Options options);

}  // namespace tidings
