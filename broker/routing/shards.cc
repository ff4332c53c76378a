#include "broker/routing/shards.h"

namespace tidings {

template <typename Call>
void Shards::Serve() {
  links_.Handle(Call::kKind, [this](const Links::Sender& sender, const Parcel& parcel,
                                    Reply<Parcel> reply) {
    RunHere(sender.group, Call::Unpack(parcel), [reply = std::move(reply)](auto result) mutable {
      result.ok() ? reply(Call::PackResult(*result)) : reply(result.status());
    });
  });
}

Shards::Shards(Links& links, const ClusterView& view) : links_(links), view_(view) {
  Serve<PublishCall>();
  Serve<ProposeCall>();
  Serve<FetchCall>();
  Serve<PeekCall>();
  Serve<SettleCall>();
  Serve<StreamClosedCall>();
  Serve<FindOldestCall>();
}

}  // namespace tidings
