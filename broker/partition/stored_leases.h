#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "broker/partition/partition.pb.h"
#include "broker/storage/ids.h"

namespace tidings {

// The leases of one subscription that outlive their leader: all those of exactly-once delivery, and
// those of ordered messages. Copies share chunks until one changes, so a copy may go to another
// thread.
class StoredLeases {
 public:
  // Messages that were leased together. stored::LeaseRun describes the fields.
  struct Run {
    Offset first;
    Offset end;
    uint64_t generation;
    uint64_t key;
    uint64_t gap;
    int64_t until_micros;
    int64_t length_micros;

    static Run Of(const stored::LeaseRun& run);
    uint64_t GapOf(Offset offset) const { return offset == first ? gap : key == 0 ? 0 : 1; }
  };
  using Chunk = std::vector<Run>;  // In order, and not empty.
  // By chunk number. Equal pointers mean equal contents.
  using Chunks = std::map<uint64_t, std::shared_ptr<Chunk>>;

  // Null if the message has no lease. Valid until the next change.
  const Run* Find(Offset offset) const;

  // Replaces any other leases on those messages.
  void Grant(const Run& run);
  // Lengthens those of the same generation, and never shortens one.
  void Extend(const Run& run);
  void End(Offset first, Offset end);

  bool empty() const { return chunks_.empty(); }
  const Chunks& chunks() const { return chunks_; }
  static std::string EncodeChunk(const Chunk& chunk);
  absl::Status RestoreChunk(uint64_t number, absl::string_view encoded);

 private:
  // Calls change(chunk, from, to) for the runs in the range, having cut them at its ends.
  template <typename Change>
  void ChangeRange(Offset first, Offset end, Change change);

  Chunks chunks_;
};

}  // namespace tidings
