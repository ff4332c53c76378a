#include "broker/node/node.h"

#include <functional>
#include <utility>

#include "broker/cluster/placement.h"
#include "broker/metrics/cluster_report.h"
#include "broker/node/departure.h"
#include "broker/partition/entry.h"
#include "broker/replication/steering.h"
#include "broker/runtime/join.h"
#include "broker/shard/record_export.h"
#include "common/status_macros.h"

namespace tidings {

Node::Node(Volume& volume, const Executors& executors, const Options& options)
    : volume_(volume),
      executors_(executors),
      options_(options),
      first_loop_(*executors.loops.front()),
      log_(volume.segments(), executors.log, options.on_disk_failure),
      index_(volume.database()),
      record_writer_(index_, log_, executors.checkpoint, options.on_disk_failure),
      cleaner_(volume.segments(), index_, record_writer_, executors.checkpoint,
               std::bind_front(&Node::Mend, this), options.on_disk_failure),
      checkpointer_(executors.checkpoint, log_, index_, options.on_disk_failure),
      scrubber_(volume.segments(), index_, executors.checkpoint, std::bind_front(&Node::Mend, this),
                options.on_disk_failure),
      links_(options.network, first_loop_,
             {volume.identity().member_id(), 0, options.seed | 1, options.address}),
      view_(volume.identity().member_id(), volume.identity().shards()),
      clock_(first_loop_),
      // A member that catches up from them writes all of that, whatever room it has.
      tails_(std::min(options.tail_bytes, volume.segments().reserve_bytes / 2), view_.shards() + 1),
      membership_({first_loop_, executors.checkpoint, volume, links_, view_, clock_, room_,
                   options.zone, options.peers, options.seed, std::bind_front(&Node::Found, this),
                   options.on_disk_failure}),
      shards_(links_, view_),
      backlogs_(first_loop_, links_, clock_, view_.shards(), options.region),
      catalog_({first_loop_,
                GroupParts(),
                clock_,
                {view_.shards(), options.resource_limit},
                directory_,
                std::bind_front(&Node::ChangePartition, this),
                catalog_listeners_}),
      catalog_calls_(catalog_.group(), directory_, links_, view_),
      roster_keeper_(catalog_, view_, links_),
      expiry_(catalog_, directory_, links_, view_, clock_),
      publishes_(shards_, view_, clock_),
      dead_letters_(directory_, catalog_calls_, publishes_),
      deliveries_({executors.loops, shards_, catalog_calls_, directory_, links_, view_, clock_,
                   options.seed}),
      pushers_({executors.push ? *executors.push : first_loop_, options.http, deliveries_,
                directory_, view_, clock_, options.push_limits}),
      groups_{&catalog_.group()} {
  catalog_listeners_.Add(backlogs_);
  catalog_listeners_.Add(pushers_);
  for (uint32_t id = 1; id <= view_.shards(); ++id) AddShard(GroupId{id});
  for (RaftGroup* group : groups_) refills_.emplace_back(*group, links_, view_, checkpointer_);
  ServePeers();
}

RaftGroup::Parts Node::GroupParts() { return {log_, checkpointer_, links_, view_, tails_}; }

void Node::AddShard(GroupId id) {
  shards_.Add(std::make_unique<Shard>(
      id, Shard::Parts{.loop = *executors_.loops[Raw(id) % executors_.loops.size()],
                       .reader = executors_.reader,
                       .volume = volume_,
                       .group = GroupParts(),
                       .copier = {executors_.checkpoint, volume_.segments(), index_, record_writer_,
                                  checkpointer_, links_, view_, repairs_, options_.on_disk_failure},
                       .clock = clock_,
                       .room = room_,
                       .deliveries = deliveries_.relay(),
                       .backlogs = backlogs_,
                       .dead_letters = std::bind_front(&DeadLetters::Forward, &dead_letters_),
                       .cache_bytes = options_.cache_bytes / view_.shards(),
                       .feed_limits = options_.feed_limits}));
  groups_.push_back(&shards_.at(id).group());
}

void Node::ServePeers() {
  using Sender = Links::Sender;
  links_.Handle(wire::RAFT, [this](const Sender& from, Parcel parcel, auto) {
    OnGroup(from.group, [this, from, parcel = std::move(parcel)]() mutable {
      groups_[Raw(from.group)]->OnPacket(from.member, parcel.As<wire::RaftMessage>(),
                                         std::move(parcel.payloads));
    });
  });
  links_.Handle(wire::IMAGE, [this](const Sender& from, const Parcel&, Reply<Parcel> reply) {
    refills_.at(Raw(from.group)).ServeImage(std::move(reply));
  });
  links_.Handle(wire::ENTRY, [this](const Sender& from, const Parcel& parcel, Reply<Parcel> reply) {
    OnGroup(from.group, [=, this, reply = std::move(reply)]() mutable {
      reply(refills_[Raw(from.group)].ServeEntry(parcel.As<wire::EntryName>()));
    });
  });
  links_.Handle(wire::RECORDS,
                [this](const Sender& from, const Parcel& parcel, Reply<Parcel> reply) {
                  executors_.reader.Post([=, this, reply = std::move(reply)]() mutable {
                    absl::StatusOr<Parcel> records =
                        ExportRecords(volume_, from.group, parcel.As<wire::RecordsRequest>());
                    if (absl::IsDataLoss(records.status()))
                      options_.on_disk_failure(records.status());
                    reply(std::move(records));
                  });
                });
  links_.Handle(wire::BACKLOG_RESEND, [this](const Sender& from, const Parcel&, auto) {
    OnGroup(from.group, [this, from] { shards_.at(from.group).backlogs().StartAfresh(); });
  });
  links_.Listen([this](NodeId node, LinkEvent event) {
    if (event == LinkEvent::kUp || event == LinkEvent::kGap) {
      for (const auto& shard : shards_.all()) {
        shard->loop().Post([&feeds = shard->feeds(), node] { feeds.Restate(node); });
      }
    }
    if (event != LinkEvent::kClosed) return;
    for (RaftGroup* group : groups_) group->executor().Post([=] { group->OnPeerClosed(node); });
  });
}

void Node::OnGroup(GroupId group, Task work) {
  groups_.at(Raw(group))->executor().Post(std::move(work));
}

absl::Status Node::Recover() {
  RETURN_IF_ERROR(Load());
  membership_.FollowRoster();
  if (membership_.identity().taking_over()) {
    for (const auto& shard : shards_.all()) RETURN_IF_ERROR(shard->TakeOver(index_));
    TakeOver();
  } else {
    for (RaftGroup* group : groups_) group->Start();
  }
  checkpointer_.Start(groups_, std::bind_front(&Node::Upkeep, this));
  scrubber_.StartAfter(absl::Seconds(2));
  for (Executor* loop : executors_.loops) loop->Post([this, loop] { Tick(*loop); });
  return absl::OkStatus();
}

absl::Status Node::Load() {
  RETURN_IF_ERROR(index_.Load());
  RETURN_IF_ERROR(cleaner_.Load());
  ASSIGN_OR_RETURN(const LogPosition replay_start, checkpointer_.Load());
  ASSIGN_OR_RETURN(const RecoveredLog log, RecoverLog(volume_.segments(), replay_start));
  RETURN_IF_ERROR(catalog_.Load(volume_.database()));
  for (const auto& shard : shards_.all()) RETURN_IF_ERROR(shard->Load());
  RETURN_IF_ERROR(membership_.Load(options_.survivor_of));
  const stored::Roster& founders = membership_.identity().founders();
  catalog_.Found(founders);
  // With other members, the scrubber gets the records back from them.
  if (view_.roster()->members_size() <= 1 && !options_.survivor_of) {
    RETURN_IF_ERROR(cleaner_.CheckNoneMissing());
  }
  for (RaftGroup* group : groups_) {
    RETURN_IF_ERROR(group->Recover(volume_, log, WantedMembers(founders, group->id())));
  }
  return log_.Open(log.end);
}

void Node::Found(const stored::Roster& founders) {
  catalog_.Found(founders);
  membership_.FollowRoster();
  for (RaftGroup* group : groups_) {
    group->executor().Post([=] { group->Found(WantedMembers(founders, group->id())); });
  }
}

void Node::TakeOver() {
  {
    Join join(ReplyOn(first_loop_, [this](const auto&) { membership_.FinishTakingOver(); }));
    for (RaftGroup* group : groups_) {
      group->TakeOver([done = join.Add()]() mutable { done(absl::OkStatus()); });
    }
  }
  stored::Roster roster;
  *roster.add_members() = membership_.AsMember();
  Place(roster, view_.shards());
  catalog_.TakeOver(std::move(roster), [this](GroupId shard, TopicId topic, const auto& change) {
    shards_.at(shard).Ensure(topic, change);
  });
}

void Node::Tick(Executor& loop) {
  loop.PostAfter(kTick, [this, &loop] { Tick(loop); });
  for (RaftGroup* group : groups_) {
    if (&group->executor() != &loop) continue;
    group->Tick();
    Steer(*group, view_);
    refills_[Raw(group->id())].Tick();
  }
  if (&loop != &first_loop_) return;
  membership_.Tick();
  roster_keeper_.Tick();
}

void Node::Depart(absl::Duration quorum_wait, Task done) {
  first_loop_.Post([this, quorum_wait, done = std::move(done)]() mutable {
    tidings::Depart(first_loop_, view_, membership_, quorum_wait, std::move(done));
  });
}

void Node::Drain() {
  const absl::Status stopping = absl::UnavailableError("the broker is stopping; try again");
  pushers_.Stop();
  deliveries_.CloseAll(stopping);
  backlogs_.CloseAll(stopping);
}

void Node::Resize(uint32_t brokers, Done done) {
  first_loop_.Post([this, brokers, done = std::move(done)]() mutable {
    roster_keeper_.Resize(brokers, std::move(done));
  });
}

v1::Cluster Node::Describe() const { return DescribeCluster(view_, cluster_id()); }

void Node::ChangePartition(GroupId shard, TopicId topic, stored::PartitionChange change,
                           Done done) {
  stored::ShardEntry entry;
  entry.set_topic(Raw(topic));
  *entry.mutable_change() = std::move(change);
  shards_.Insist(shard, ProposeCall{{}, EncodeEntry(entry)}, StatusTo(std::move(done)));
}

void Node::Mend(PartitionKey partition, Offset offset, Done done) {
  shards_.at(partition.shard).copier().Mend(partition.topic, offset, std::move(done));
}

absl::Status Node::Upkeep(LogPosition replay_start) {
  bool unfinished = false;
  for (const auto& shard : shards_.all()) {
    ASSIGN_OR_RETURN(const bool more, shard->Upkeep());
    unfinished |= more;
  }
  if (unfinished) checkpointer_.Request();
  RETURN_IF_ERROR(cleaner_.Clean(replay_start));
  return membership_.MeasureDisk();
}

}  // namespace tidings
