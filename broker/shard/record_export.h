#pragma once

#include "broker/peers/parcel.h"
#include "broker/storage/volume.h"

namespace tidings {

// One step's worth of the records that another broker asks for, as a wire::Records. It stops at one
// that fails its checksum. FAILED_PRECONDITION if the replica is gone or behind. It waits for the
// disk.
absl::StatusOr<Parcel> ExportRecords(Volume& volume, GroupId shard,
                                     const wire::RecordsRequest& request);

}  // namespace tidings
