#include "broker/api/forwarding.h"

#include <utility>

#include "broker/routing/retry.h"

namespace tidings {
namespace {

// It frees itself.
class ForwardedCall final : public Call {
 public:
  explicit ForwardedCall(Reply<std::string> reply) : reply_(std::move(reply)) {}

  absl::Duration TimeLeft() const override { return absl::InfiniteDuration(); }
  bool IsCancelled() const override { return false; }
  void Finish(absl::StatusOr<std::string> response) override {
    reply_(std::move(response));
    delete this;
  }

 private:
  Reply<std::string> reply_;
};

void Run(const Handler& handler, absl::string_view request, Call& call) {
  if (const absl::Status status = handler(request, call); !status.ok()) call.Finish(status);
}

absl::Status CatchUpAndRun(CatalogCalls& catalog, const Handler& handler, absl::string_view request,
                           Call& call) {
  catalog.CatchUp([handler, request = std::string(request), &call](const absl::Status& status) {
    status.ok() ? Run(handler, request, call) : call.Finish(status);
  });
  return absl::OkStatus();
}

}  // namespace

Handlers AtCatalogLeader(CatalogCalls& catalog, Handlers handlers) {
  catalog.SetServer([handlers](const wire::ApiCall& call, Reply<std::string> reply) {
    const auto handler = handlers.find(call.method());
    if (handler == handlers.end()) return reply(Declined("the leader runs another release"));
    Run(handler->second, call.request(), *new ForwardedCall(std::move(reply)));
  });
  for (auto& [name, handler] : handlers) {
    handler = [&catalog, method = name](absl::string_view request, Call& call) {
      wire::ApiCall forwarded;
      forwarded.set_method(method);
      forwarded.set_request(request.data(), request.size());
      catalog.Forward(std::move(forwarded),
                      [&call](auto response) { call.Finish(std::move(response)); });
      return absl::OkStatus();
    };
  }
  return handlers;
}

Handlers AfterCatchingUp(CatalogCalls& catalog, Handlers handlers) {
  for (auto& [name, handler] : handlers) {
    handler = std::bind_front(CatchUpAndRun, std::ref(catalog), handler);
  }
  return handlers;
}

Handlers CatchingUpIfStale(CatalogCalls& catalog, Handlers handlers) {
  for (auto& [name, handler] : handlers) {
    handler = [&catalog, inner = handler](absl::string_view request, Call& call) {
      const absl::Status status = inner(request, call);
      return MayBeStale(status) ? CatchUpAndRun(catalog, inner, request, call) : status;
    };
  }
  return handlers;
}

}  // namespace tidings
