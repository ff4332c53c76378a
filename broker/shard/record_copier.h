#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "broker/cluster/cluster_view.h"
#include "broker/partition/archive.h"
#include "broker/peers/links.h"
#include "broker/replication/checkpointer.h"
#include "broker/storage/record_writer.h"

namespace tidings {

struct RepairCounts {
  std::atomic<uint64_t> damaged = 0;
  std::atomic<uint64_t> repaired = 0;
};

// Gets one shard's records from other brokers: those of an image, and those that are damaged here.
// Thread-safe: calls hand their work to the checkpoint's executor, and `done` comes there.
class RecordCopier {
 public:
  struct Parts {
    Executor& executor;
    const Segments& segments;
    RecordIndex& index;
    RecordWriter& writer;
    Checkpointer& checkpointer;
    Links& links;
    const ClusterView& view;
    RepairCounts& counts;
    DiskFailureHandler on_failure;
  };

  RecordCopier(GroupId shard, Archive& archive, Parts parts)
      : shard_(shard), archive_(archive), parts_(std::move(parts)) {}

  // Copies what the image needs and the index lacks, a step at a time. After a failure, the next
  // call goes on from what is there.
  void Fill(Partitions image, uint64_t image_index, NodeId source, Done done);

  // Replaces the record that holds `offset`, if it cannot be read.
  void Mend(TopicId topic, Offset offset, Done done);

 private:
  struct Filling;
  using RecordName = std::pair<TopicId, Offset>;

  void FillMore(const std::shared_ptr<Filling>& filling);
  absl::StatusOr<wire::RecordsRequest> NextGaps(Filling& filling) const;
  void OnFilled(const std::shared_ptr<Filling>& filling, const Parcel& parcel);

  void MendIndexed(TopicId topic, Offset offset, bool is_checkpointed, Done done);
  void FinishMending(RecordName name, const absl::Status& status);

  // Asks each of the other members in turn. DATA_LOSS only if all have said that they cannot help.
  void FindCopy(RecordName name, int member, bool all_answered, Reply<Payload> reply);
  void Request(NodeId source, const wire::RecordsRequest& request, Reply<Parcel> reply);

  const GroupId shard_;
  Archive& archive_;
  const Parts parts_;
  std::map<RecordName, std::vector<Done>> mending_;
  std::map<RecordName, absl::Duration> failed_at_;
};

}  // namespace tidings
