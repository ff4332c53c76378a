#include "broker/routing/catalog_calls.h"

#include "broker/routing/retry.h"
#include "common/quote.h"

namespace tidings {

CatalogCalls::CatalogCalls(RaftGroup& group, const Directory& directory, Links& links,
                           const ClusterView& view)
    : group_(group), directory_(directory), links_(links), view_(view) {
  links.Handle(wire::CATALOG_INDEX, [this](const auto&, const Parcel&, Reply<Parcel> reply) {
    ServeIndex(std::move(reply));
  });
  links.Handle(wire::CATALOG_CALL, [this](const auto&, const Parcel& parcel, Reply<Parcel> reply) {
    ServeCall(parcel.As<wire::ApiCall>(), std::move(reply));
  });
}

void CatalogCalls::Forward(wire::ApiCall call, Reply<std::string> reply) {
  UntilLed<Parcel>(
      group_.executor(), Repeat::kIfDeclined,
      [this, call = std::move(call)](Reply<Parcel> answer) {
        const std::optional<NodeId> leader = view_.LeaderOf(group_.id());
        if (!leader) return answer(NoLeader());
        if (leader == links_.self()) return ServeCall(call, std::move(answer));
        links_.Call(*leader, wire::CATALOG_CALL, group_.id(), Parcel::Of(call), std::move(answer));
      },
      [reply = std::move(reply)](absl::StatusOr<Parcel> parcel) mutable {
        parcel.ok() ? reply(std::move(parcel->body)) : reply(parcel.status());
      });
}

// A deposed leader could refuse a request for a reason that no longer holds.
void CatalogCalls::ServeCall(wire::ApiCall call, Reply<Parcel> reply) {
  ServeIndex([this, call = std::move(call), reply = std::move(reply)](const auto& index) mutable {
    if (!index.ok()) return reply(index.status());
    // The others can commit an entry before the leader's own disk has it.
    group_.AwaitApplied(
        index->template As<wire::Number>().value(),
        [this, call = std::move(call),
         reply = std::move(reply)](const absl::Status& status) mutable {
          if (!status.ok()) return reply(status);
          server_(call, [reply = std::move(reply)](absl::StatusOr<std::string> response) mutable {
            response.ok() ? reply(Parcel{*std::move(response)}) : reply(response.status());
          });
        });
  });
}

void CatalogCalls::ServeIndex(Reply<Parcel> reply) {
  group_.executor().Post([this, reply = std::move(reply)]() mutable {
    group_.ConfirmLead([reply = std::move(reply)](const auto& index) mutable {
      index.ok() ? reply(Parcel::OfNumber(*index)) : reply(index.status());
    });
  });
}

void CatalogCalls::CatchUp(Done done) {
  UntilLed<Parcel>(
      group_.executor(), Repeat::kIfUnavailableToo,
      [this](Reply<Parcel> answer) {
        const std::optional<NodeId> leader = view_.LeaderOf(group_.id());
        if (!leader) return answer(NoLeader());
        if (leader == links_.self()) return ServeIndex(std::move(answer));
        links_.Call(*leader, wire::CATALOG_INDEX, group_.id(), {}, std::move(answer));
      },
      ReplyOn(group_.executor(),
              [this, done = std::move(done)](const absl::StatusOr<Parcel>& index) mutable {
                if (!index.ok()) return done(index.status());
                group_.AwaitApplied(index->As<wire::Number>().value(), std::move(done));
              }));
}

void CatalogCalls::CheckNotRemade(ResourcePtr resource, Done done) {
  ExplainMissing(std::move(resource), [done = std::move(done)](const absl::Status& why) mutable {
    done(absl::IsNotFound(why) ? absl::OkStatus() : why);
  });
}

void CatalogCalls::ExplainMissing(ResourcePtr resource, Done done) {
  CatchUp([this, resource = std::move(resource),
           done = std::move(done)](const absl::Status& status) mutable {
    if (!status.ok()) return done(status);
    const auto current = directory_.Find(KindOf(*resource), NameOf(*resource));
    if (!current.ok() || (*current)->id() == resource->id()) {
      return done(NotFound(KindOf(*resource), NameOf(*resource)));
    }
    done(absl::UnavailableError(
        absl::StrCat(Quote(NameOf(*resource)), " has just been made again; try again")));
  });
}

}  // namespace tidings
