#include "broker/catalog/catalog.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "broker/runtime/join.h"
#include "common/check.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr size_t kMaxWaiting = 20'000;
constexpr absl::Duration kRetryDelay = absl::Milliseconds(100);
constexpr uint64_t kStateRow = 0;

std::array<std::string, 2> KeysOf(const stored::Change& change) {
  return {NameOf(change.resource()), absl::StrCat(Raw(TopicOf(change.resource())))};
}

std::string CollectionOf(const stored::Resource& resource) {
  return CollectionOf(KindOf(resource), ProjectOf(NameOf(resource)));
}

Payload Encode(const stored::CatalogEntry& entry) {
  return std::make_shared<const std::string>(entry.SerializeAsString());
}

}  // namespace

Catalog::Catalog(Executor& loop, LogWriter& log, const CatalogSettings& settings,
                 Directory& directory, PartitionChanger change_partition, CatalogListener& listener)
    : loop_(loop),
      settings_(settings),
      directory_(directory),
      change_partition_(std::move(change_partition)),
      listener_(listener),
      group_(GroupId::kCatalog, loop, log, *this) {}

absl::Status Catalog::Recover(Volume& volume, const RecoveredLog& log) {
  stored::CatalogState state;
  RETURN_IF_ERROR(volume.database().ForEach(Key(Table::kCatalog), [&](auto key, auto row) {
    if (KeyNumber(key, 0) == kStateRow) return ParseRow(row, state);
    const auto resource = std::make_shared<stored::Resource>();
    RETURN_IF_ERROR(ParseRow(row, *resource));
    Put(resource);
    return absl::OkStatus();
  }));
  unsaved_.clear();
  last_id_ = state.last_id();
  for (const stored::Change& change : state.pending()) {
    pending_[change.id()] = change;
    just_begun_.push_back(change.id());
  }
  return group_.Recover(volume, log);
}

void Catalog::Submit(Planner planner, Reply<ResourcePtr> reply) {
  loop_.Post([this, request = Request{std::move(planner), std::move(reply)}]() mutable {
    if (waiting_ < kMaxWaiting) return Run(std::move(request));
    request.reply(absl::UnavailableError("too many changes are waiting; try again"));
  });
}

void Catalog::Run(Request request) {
  const PlanContext context{directory_, creations_, settings_, loop_.Now(), last_id_ + 1};
  Plan plan = request.planner(context);
  if (!plan.ok()) return request.reply(plan.status());
  for (const std::string& key : KeysOf(*plan)) {
    if (const auto turn = turns_.find(key); turn != turns_.end()) {
      turn->second.push_back(std::move(request));
      ++waiting_;
      return;
    }
  }
  for (const std::string& key : KeysOf(*plan)) turns_.try_emplace(key);
  last_id_ = context.id;
  replies_[context.id] = std::move(request.reply);

  stored::CatalogEntry entry;
  stored::Change& change = *entry.mutable_begin() = *std::move(plan);
  change.set_id(context.id);
  if (const stored::Resource& resource = change.resource(); resource.id() == context.id) {
    creations_[CollectionOf(resource)].insert(NameOf(resource));
  }
  if (change.has_partitions()) {
    change.mutable_partitions()->set_id(context.id);
    change.mutable_partitions()->set_micros(absl::ToUnixMicros(context.now));
  }
  group_.Propose(Encode(entry), [this, change](const absl::StatusOr<uint64_t>& result) {
    if (result.ok()) return;
    EndCreation(change.resource());
    replies_.extract(change.id()).mapped()(result.status());
    Release(change);
  });
}

absl::StatusOr<uint64_t> Catalog::Apply(const Payload& payload, LogPosition /*at*/) {
  stored::CatalogEntry entry;
  CHECK(entry.ParseFromString(*payload));
  if (entry.has_begin()) {
    const uint64_t id = entry.begin().id();
    last_id_ = std::max(last_id_, id);
    pending_[id] = std::move(*entry.mutable_begin());
    just_begun_.push_back(id);
  } else if (auto finished = pending_.extract(entry.finish())) {
    TakeEffect(finished.mapped());
    if (std::erase(just_begun_, entry.finish()) == 0) {
      just_finished_.push_back(std::move(finished.mapped()));
    }
  }
  return 0;
}

void Catalog::AfterApplying() {
  for (const uint64_t id : std::exchange(just_begun_, {})) {
    for (const std::string& key : KeysOf(pending_.at(id))) turns_.try_emplace(key);
    Drive(id);
  }
  for (const stored::Change& change : std::exchange(just_finished_, {})) {
    if (auto waiter = replies_.extract(change.id())) {
      waiter.mapped()(std::make_shared<const stored::Resource>(change.resource()));
    }
    Release(change);
  }
}

void Catalog::Drive(uint64_t id) {
  const auto retry = [this, id] { loop_.PostAfter(kRetryDelay, [this, id] { Drive(id); }); };
  Join join([this, id, retry](const absl::Status& status) {
    if (!status.ok()) return retry();
    loop_.Post([this, id, retry] {
      stored::CatalogEntry entry;
      entry.set_finish(id);
      group_.Propose(Encode(entry), [retry](const absl::StatusOr<uint64_t>& result) {
        if (!result.ok()) retry();
      });
    });
  });
  const stored::Change& change = pending_.at(id);
  if (!change.has_partitions()) return;
  const stored::Placement& placement = change.resource().placement();
  for (int number = 0; number < placement.shards_size(); ++number) {
    stored::PartitionChange part = change.partitions();
    part.set_number(number);
    change_partition_(GroupId{placement.shards(number)}, TopicId{placement.topic()},
                      std::move(part), join.Add());
  }
}

void Catalog::Release(const stored::Change& change) {
  const std::array<std::string, 2> keys = KeysOf(change);
  std::array<std::deque<Request>, 2> queues;
  for (size_t i = 0; i < keys.size(); ++i) queues[i] = std::move(turns_.extract(keys[i]).mapped());
  for (size_t i = 0; i < keys.size(); ++i) {
    std::deque<Request>& queue = queues[i];
    for (; !queue.empty() && !turns_.contains(keys[i]); queue.pop_front()) {
      --waiting_;
      Run(std::move(queue.front()));
    }
    if (queue.empty()) continue;
    // The key is in hand again. The rest keep their places, ahead of any that have just joined.
    std::deque<Request>& joined = turns_.at(keys[i]);
    std::move(joined.begin(), joined.end(), std::back_inserter(queue));
    joined = std::move(queue);
  }
}

void Catalog::EndCreation(const stored::Resource& resource) {
  const auto names = creations_.find(CollectionOf(resource));
  if (names == creations_.end()) return;
  names->second.erase(NameOf(resource));
  if (names->second.empty()) creations_.erase(names);
}

void Catalog::TakeEffect(const stored::Change& change) {
  EndCreation(change.resource());
  const auto resource = std::make_shared<const stored::Resource>(change.resource());
  if (change.remove()) {
    directory_.Remove(*resource);
    unsaved_[resource->id()] = nullptr;
    listener_.OnRemoved(resource);
  } else {
    Put(resource);
  }
  if (!resource->has_topic()) return;
  for (const ResourceKind kind : {ResourceKind::kSubscription, ResourceKind::kSnapshot}) {
    for (const ResourcePtr& attached : directory_.OnTopic(kind, TopicOf(*resource))) {
      const auto updated = std::make_shared<stored::Resource>(*attached);
      ReflectTopic(change.remove() ? nullptr : &resource->topic(), *updated);
      Put(updated);
    }
  }
}

void Catalog::Put(const ResourcePtr& resource) {
  directory_.Put(resource);
  unsaved_[resource->id()] = resource;
  listener_.OnPut(resource);
}

CapturedState Catalog::Capture() {
  stored::CatalogState state;
  state.set_last_id(last_id_);
  for (const auto& [id, change] : pending_) *state.add_pending() = change;
  return {.save = [state = std::move(state), rows = std::exchange(unsaved_, {})](Batch& batch) {
    batch.Put(Key(Table::kCatalog, {kStateRow}), state);
    for (const auto& [id, resource] : rows) {
      if (resource) {
        batch.Put(Key(Table::kCatalog, {id}), *resource);
      } else {
        batch.Delete(Key(Table::kCatalog, {id}));
      }
    }
  }};
}

}  // namespace tidings
