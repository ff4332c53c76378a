#include "broker/catalog/catalog.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "broker/runtime/join.h"
#include "common/check.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr absl::Duration kRetryDelay = absl::Milliseconds(100);
constexpr absl::Duration kLongestWait = absl::Seconds(15);
// While a partition cannot be reached, each try to change it fails within this.
constexpr absl::Duration kBetweenFailures = absl::Seconds(8);
constexpr uint64_t kStateRow = 0;
// More ids than a survivor's catalog can have missed, so that none is given out twice.
constexpr uint64_t kIdsSkippedBySurvivor = uint64_t{1} << 32;

std::string CollectionOf(const stored::Resource& resource) {
  return CollectionOf(KindOf(resource), ProjectOf(NameOf(resource)));
}

Payload Encode(const stored::CatalogEntry& entry) {
  return std::make_shared<const std::string>(entry.SerializeAsString());
}

absl::Status NotLeader() { return Declined("this broker does not lead the catalog"); }

// Calls visit(shard, topic, change) for each partition of the resource.
template <typename Visitor>
void ForEachPartition(const stored::Resource& resource, stored::PartitionChange change,
                      Visitor visit) {
  const stored::Placement& placement = resource.placement();
  for (int number = 0; number < placement.shards_size(); ++number) {
    change.set_number(number);
    visit(GroupId{placement.shards(number)}, TopicId{placement.topic()}, change);
  }
}

}  // namespace

Catalog::Catalog(Parts parts)
    : parts_(std::move(parts)), group_(GroupId::kCatalog, parts_.loop, parts_.group, *this) {}

absl::Status Catalog::Load(const Database& database) {
  RETURN_IF_ERROR(
      database.ForEach(RowPrefix(), [&](auto key, auto row) { return LoadRow(key, row); }));
  unsaved_.clear();
  return absl::OkStatus();
}

absl::Status Catalog::LoadRow(absl::string_view key, absl::string_view row) {
  if (KeyNumber(key, 0) != kStateRow) {
    const auto resource = std::make_shared<stored::Resource>();
    RETURN_IF_ERROR(ParseRow(row, *resource));
    Put(resource);
    return absl::OkStatus();
  }
  stored::CatalogState state;
  RETURN_IF_ERROR(ParseRow(row, state));
  last_id_ = state.last_id();
  pending_.clear();
  for (const stored::Change& change : state.pending()) pending_[change.id()] = change;
  SetRoster(state.roster());
  return absl::OkStatus();
}

void Catalog::Restore(const wire::Image& image) {
  absl::flat_hash_set<uint64_t> kept;
  for (const wire::Image::Row& row : image.rows()) kept.insert(KeyNumber(row.key(), 0));
  for (const ResourcePtr& resource : parts_.directory.All()) {
    if (!kept.contains(resource->id())) Remove(resource);
  }
  for (const wire::Image::Row& row : image.rows()) CHECK(LoadRow(row.key(), row.value()).ok());
}

void Catalog::Found(const stored::Roster& founders) {
  if (roster_.version() == 0) SetRoster(founders);
}

void Catalog::TakeOver(
    stored::Roster roster,
    absl::FunctionRef<void(GroupId, TopicId, const stored::PartitionChange&)> ensure) {
  roster.set_version(roster_.version() + 1);
  SetRoster(std::move(roster));
  last_id_ += kIdsSkippedBySurvivor;
  std::vector<ResourcePtr> resources = parts_.directory.All();
  // Topics first, since only they know their retention.
  std::ranges::sort(resources, {}, [](const ResourcePtr& resource) { return resource->id(); });
  for (const ResourcePtr& resource : resources) {
    for (const stored::PartitionChange& change : Recreation(*resource, parts_.clock.Now())) {
      ForEachPartition(*resource, change, ensure);
    }
  }
}

void Catalog::Submit(Planner planner, Reply<ResourcePtr> reply) {
  parts_.loop.Post(
      [this, request = Turns::Request{std::move(planner), std::move(reply)}]() mutable {
        Run(std::move(request));
      });
}

void Catalog::Run(Turns::Request request) {
  if (!group_.leads()) return request.reply(NotLeader());
  const PlanContext context{parts_.directory,       creations_,
                            parts_.settings,        parts_.clock.Now(),
                            parts_.clock.Reached(), last_id_ + 1};
  Plan plan = request.planner(context);
  if (!plan.ok()) return request.reply(plan.status());
  if (turns_.IsHeld(*plan)) return turns_.Wait(*plan, std::move(request));

  last_id_ = context.id;
  stored::CatalogEntry entry;
  stored::Change& change = *entry.mutable_begin() = *std::move(plan);
  change.set_id(context.id);
  if (change.has_partitions()) {
    change.mutable_partitions()->set_id(context.id);
    change.mutable_partitions()->set_micros(absl::ToUnixMicros(context.now));
  }
  Hold(change);
  // If it fails, the lead has been lost, and the turns with it.
  group_.Propose(Encode(entry), [this, change, reply = std::move(request.reply)](
                                    const absl::StatusOr<uint64_t>& begun) mutable {
    if (!begun.ok()) return reply(begun.status());
    if (!pending_.contains(change.id())) {
      return reply(std::make_shared<const stored::Resource>(change.resource()));
    }
    waiting_[change.id()] = {std::move(reply), parts_.loop.Uptime()};
  });
}

void Catalog::Hold(const stored::Change& change) {
  turns_.Hold(change);
  if (const stored::Resource& resource = change.resource(); resource.id() == change.id()) {
    creations_[CollectionOf(resource)].insert(NameOf(resource));
  }
}

void Catalog::Release(const stored::Change& change) {
  if (const auto names = creations_.find(CollectionOf(change.resource()));
      names != creations_.end()) {
    names->second.erase(NameOf(change.resource()));
    if (names->second.empty()) creations_.erase(names);
  }
  turns_.Release(change, [this](Turns::Request request) { Run(std::move(request)); });
}

void Catalog::ChangeRoster(stored::Roster roster, Done done) {
  stored::CatalogEntry entry;
  roster.set_version(roster.version() + 1);
  *entry.mutable_roster() = std::move(roster);
  group_.Propose(Encode(entry),
                 [done = std::move(done)](const auto& result) mutable { done(result.status()); });
}

absl::StatusOr<uint64_t> Catalog::Apply(const Payload& payload, LogPosition /*at*/) {
  stored::CatalogEntry entry;
  CHECK(entry.ParseFromString(*payload));
  if (entry.has_begin()) {
    const uint64_t id = entry.begin().id();
    last_id_ = std::max(last_id_, id);
    pending_[id] = std::move(*entry.mutable_begin());
    just_begun_.push_back(id);
  } else if (entry.has_roster()) {
    if (entry.roster().version() != roster_.version() + 1)
      return Declined("the roster has changed");
    SetRoster(entry.roster());
  } else if (auto finished = pending_.extract(entry.finish())) {
    TakeEffect(finished.mapped());
    just_finished_.push_back(std::move(finished.mapped()));
  }
  return 0;
}

void Catalog::AfterApplying() {
  for (const uint64_t id : std::exchange(just_begun_, {})) Drive(id, reign_);
  for (const stored::Change& change : std::exchange(just_finished_, {})) {
    if (auto waiter = waiting_.extract(change.id())) {
      waiter.mapped().reply(std::make_shared<const stored::Resource>(change.resource()));
    }
    if (group_.leads()) Release(change);
  }
}

void Catalog::OnLeading(bool leading) {
  ++reign_;
  leading_since_ = parts_.loop.Uptime();
  creations_.clear();
  turns_.RefuseAll(NotLeader());
  if (!leading) return;
  for (const auto& [id, change] : pending_) {
    Hold(change);
    Drive(id, reign_);
  }
}

absl::Duration Catalog::LeadingFor() const {
  return group_.leads() ? parts_.loop.Uptime() - leading_since_ : absl::ZeroDuration();
}

void Catalog::Tick() {
  const absl::Duration now = parts_.loop.Uptime();
  for (auto it = waiting_.begin(); it != waiting_.end() && now - it->second.since > kLongestWait;) {
    // A seek through a filter can simply be long, and a client's retry would start it again.
    const auto pending = pending_.find(it->first);
    if (pending != pending_.end() && pending->second.partitions().has_seek() && group_.leads() &&
        now - it->second.failed_at > kBetweenFailures) {
      ++it;
      continue;
    }
    waiting_.extract(it++).mapped().reply(absl::UnavailableError(
        "the change has begun, and will finish once its topic's shards have a majority"));
  }
}

void Catalog::Drive(uint64_t id, uint64_t reign) {
  if (!group_.leads() || reign != reign_ || !pending_.contains(id)) return;
  Join join(ReplyOn(parts_.loop, [this, id, reign](const absl::Status& status) {
    if (reign != reign_ || !pending_.contains(id)) return;
    if (status.ok()) {
      stored::CatalogEntry entry;
      entry.set_finish(id);
      return group_.Propose(Encode(entry), nullptr);
    }
    if (const auto it = waiting_.find(id); it != waiting_.end()) {
      it->second.failed_at = parts_.loop.Uptime();
    }
    turns_.RefuseBehind(pending_.at(id), status);
    parts_.loop.PostAfter(kRetryDelay, [this, id, reign] { Drive(id, reign); });
  }));
  const stored::Change& change = pending_.at(id);
  if (!change.has_partitions()) return;
  stored::PartitionChange part = change.partitions();
  part.set_first_unfinished(pending_.begin()->first);
  ForEachPartition(change.resource(), part,
                   [&](GroupId shard, TopicId topic, const auto& numbered) {
                     parts_.change_partition(shard, topic, numbered, join.Add());
                   });
}

void Catalog::TakeEffect(const stored::Change& change) {
  const auto resource = std::make_shared<const stored::Resource>(change.resource());
  change.remove() ? Remove(resource) : Put(resource);
  if (!resource->has_topic()) return;
  for (const ResourceKind kind : {ResourceKind::kSubscription, ResourceKind::kSnapshot}) {
    for (const ResourcePtr& attached : parts_.directory.OnTopic(kind, TopicOf(*resource))) {
      const auto updated = std::make_shared<stored::Resource>(*attached);
      ReflectTopic(change.remove() ? nullptr : &resource->topic(), *updated);
      Put(updated);
    }
  }
}

void Catalog::Put(const ResourcePtr& resource) {
  parts_.directory.Put(resource);
  unsaved_[resource->id()] = resource;
  parts_.listener.OnPut(resource);
}

void Catalog::Remove(const ResourcePtr& resource) {
  parts_.directory.Remove(*resource);
  unsaved_[resource->id()] = nullptr;
  parts_.listener.OnRemoved(resource);
}

void Catalog::SetRoster(stored::Roster roster) {
  roster_ = roster;
  parts_.group.view.SetRoster(std::move(roster));
}

CapturedState Catalog::Capture() {
  stored::CatalogState state;
  state.set_last_id(last_id_);
  for (const auto& [id, change] : pending_) *state.add_pending() = change;
  *state.mutable_roster() = roster_;
  return {.save = [state = std::move(state), rows = std::exchange(unsaved_, {})](Batch& batch) {
    batch.Put(Key(Table::kCatalog, {kStateRow}), state);
    for (const auto& [id, resource] : rows) {
      if (resource) {
        batch.Put(Key(Table::kCatalog, {id}), *resource);
      } else {
        batch.Delete(Key(Table::kCatalog, {id}));
      }
    }
    return absl::OkStatus();
  }};
}

}  // namespace tidings
