#include "broker/push/pushers.h"

#include <algorithm>
#include <utility>

#include "broker/push/pusher.h"

namespace tidings {
namespace {

constexpr absl::Duration kFinishPoll = absl::Milliseconds(10);

bool IsPushed(const stored::Resource& resource) {
  const pubsub::Subscription& subscription = resource.subscription();
  return !subscription.push_config().push_endpoint().empty() && !subscription.detached();
}

GroupId FirstShard(const stored::Resource& resource) {
  return GroupId{resource.placement().shards(0)};
}

}  // namespace

Pushers::Pushers(const Parts& parts) : parts_(parts), budget_(parts.limits) {
  if (parts.http == nullptr) return;
  parts.view.Listen([this](GroupId shard) {
    parts_.loop.Post([this, shard] {
      for (const auto& [id, pusher] : pushers_) {
        if (FirstShard(*pusher->subscription()) == shard) Update(*pusher, pusher->subscription());
      }
    });
  });
}

void Pushers::OnPut(const ResourcePtr& resource) {
  if (parts_.http == nullptr || !resource->has_subscription()) return;
  parts_.loop.Post([this, resource] {
    if (!pushers_.contains(resource->id())) {
      if (!IsPushed(*resource)) return;
      pushers_[resource->id()] = std::make_shared<Pusher>(
          Pusher::Parts{parts_.loop, *parts_.http, parts_.deliveries, parts_.directory,
                        parts_.clock, budget_, parts_.limits.max_window},
          resource);
    }
    Update(*pushers_.at(resource->id()), resource);
  });
}

void Pushers::OnRemoved(const ResourcePtr& resource) {
  if (parts_.http == nullptr || !resource->has_subscription()) return;
  parts_.loop.Post([this, resource] {
    if (const auto gone = pushers_.extract(resource->id())) gone.mapped()->Update(resource, false);
  });
}

void Pushers::Update(Pusher& pusher, const ResourcePtr& subscription) {
  const bool leads = parts_.view.LeaderOf(FirstShard(*subscription)) == NodeOf(parts_.view.self());
  pusher.Update(subscription, leads && !stopping_ && IsPushed(*subscription));
}

void Pushers::Stop() {
  parts_.loop.Post([this] {
    stopping_ = true;
    for (const auto& [id, pusher] : pushers_) Update(*pusher, pusher->subscription());
  });
}

void Pushers::Finish(absl::Duration grace, Task done) {
  Stop();
  parts_.loop.Post([this, grace, done = std::move(done)]() mutable {
    FinishBy(parts_.loop.Uptime() + grace, std::move(done));
  });
}

void Pushers::FinishBy(absl::Duration deadline, Task done) {
  if (std::ranges::all_of(pushers_, [](const auto& entry) { return entry.second->is_quiet(); })) {
    return done();
  }
  if (parts_.loop.Uptime() >= deadline) {
    for (const auto& [id, pusher] : pushers_) pusher->Abandon();
    return parts_.loop.PostAfter(kFinishPoll, std::move(done));
  }
  parts_.loop.PostAfter(kFinishPoll, [this, deadline, done = std::move(done)]() mutable {
    FinishBy(deadline, std::move(done));
  });
}

void Pushers::ReadStats(absl::AnyInvocable<void(std::vector<PushStats>)> reply) {
  parts_.loop.Post([this, reply = std::move(reply)]() mutable {
    std::vector<PushStats> all;
    for (const auto& [id, pusher] : pushers_) all.push_back(pusher->Stats());
    reply(std::move(all));
  });
}

}  // namespace tidings
