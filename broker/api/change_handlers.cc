#include "absl/random/random.h"
#include "broker/api/handlers.h"
#include "broker/rules/snapshot_rules.h"
#include "broker/rules/subscription_rules.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

using enum ResourceKind;

Reply<ResourcePtr> FinishWithResource(Call& call) {
  return [&call](const absl::StatusOr<ResourcePtr>& changed) {
    if (!changed.ok()) return call.Finish(changed.status());
    call.Finish(ViewOf(**changed).SerializeAsString());
  };
}

Reply<ResourcePtr> FinishWithStatus(Call& call) {
  return
      [&call](const absl::StatusOr<ResourcePtr>& changed) { FinishEmpty(call)(changed.status()); };
}

// A name in the project of `beside`, for a request that left the choice to the server.
absl::StatusOr<std::string> MakeName(ResourceKind kind, ResourceKind beside_kind, const char* field,
                                     const std::string& beside) {
  RETURN_IF_ERROR(CheckName(beside_kind, field, beside));
  return absl::StrCat(CollectionOf(kind, ProjectOf(beside)), "auto-",
                      absl::Hex(absl::Uniform<uint64_t>(absl::BitGen()), absl::kZeroPad16));
}

using Finisher = Reply<ResourcePtr> (*)(Call&);

template <typename Request>
absl::Status Submit(Node& node, Plan (*plan)(const PlanContext&, const Request&), Request request,
                    Call& call, Finisher finish = FinishWithResource) {
  node.catalog().Submit(
      [plan, request = std::move(request)](const auto& context) { return plan(context, request); },
      finish(call));
  return absl::OkStatus();
}

template <typename Request>
Handler Planned(Node& node, Plan (*plan)(const PlanContext&, const Request&),
                Finisher finish = FinishWithResource) {
  return Parsing<Request>([&node, plan, finish](Request request, Call& call) {
    return Submit(node, plan, std::move(request), call, finish);
  });
}

template <typename Request>
Handler Delete(Node& node, ResourceKind kind, const char* field, NameField<Request> name) {
  return Parsing<Request>([=, &node](const Request& request, Call& call) {
    node.catalog().Submit(
        [=](const PlanContext& context) -> Plan {
          ASSIGN_OR_RETURN(const ResourcePtr found,
                           context.directory.Resolve(kind, field, (request.*name)()));
          return Deletion(*found);
        },
        FinishWithStatus(call));
    return absl::OkStatus();
  });
}

absl::Status CreateSubscription(Node& node, pubsub::Subscription request, Call& call) {
  if (request.name().empty()) {
    ASSIGN_OR_RETURN(*request.mutable_name(),
                     MakeName(kSubscription, kTopic, "topic", request.topic()));
  }
  return Submit(node, PlanCreateSubscription, std::move(request), call);
}

absl::Status CreateSnapshot(Node& node, pubsub::CreateSnapshotRequest request, Call& call) {
  if (request.name().empty()) {
    ASSIGN_OR_RETURN(*request.mutable_name(),
                     MakeName(kSnapshot, kSubscription, "subscription", request.subscription()));
  }
  RETURN_IF_ERROR(CheckCreateSnapshot(request));
  ASSIGN_OR_RETURN(const ResourcePtr source,
                   node.directory().Find(kSubscription, request.subscription()));
  node.deliveries().FindOldest(*source, [&node, &call, request](const auto& oldest) {
    if (!oldest.ok()) return call.Finish(oldest.status());
    node.catalog().Submit(
        [=](const PlanContext& context) { return PlanCreateSnapshot(context, request, *oldest); },
        FinishWithResource(call));
  });
  return absl::OkStatus();
}

absl::Status Seek(Node& node, const pubsub::SeekRequest& request, Call& call) {
  node.catalog().Submit(
      [=](const PlanContext& context) { return PlanSeek(context, request, std::nullopt); },
      FinishWithStatus(call));
  return absl::OkStatus();
}

absl::Status SeekOnce(Node& node, const v1::SeekRequest& request, Call& call) {
  node.catalog().Submit(
      [=](const PlanContext& context) {
        return request.record_only()
                   ? PlanRecordSeekId(context, request.seek().subscription(), request.id())
                   : PlanSeek(context, request.seek(), request.id());
      },
      [&call, record_only = request.record_only()](const absl::StatusOr<ResourcePtr>& sought) {
        if (!sought.ok() && !absl::IsAlreadyExists(sought.status())) {
          return call.Finish(sought.status());
        }
        v1::SeekResponse response;
        response.set_performed(sought.ok() && !record_only);
        call.Finish(response.SerializeAsString());
      });
  return absl::OkStatus();
}

}  // namespace

Handlers ChangeHandlers(Node& node) {
  return {
      {"google.pubsub.v1.Publisher/CreateTopic", Planned(node, PlanCreateTopic)},
      {"google.pubsub.v1.Publisher/UpdateTopic", Planned(node, PlanUpdateTopic)},
      {"google.pubsub.v1.Publisher/DeleteTopic",
       Delete(node, kTopic, "topic", &pubsub::DeleteTopicRequest::topic)},
      {"google.pubsub.v1.Subscriber/CreateSubscription", OnNode(node, CreateSubscription)},
      {"google.pubsub.v1.Subscriber/UpdateSubscription", Planned(node, PlanUpdateSubscription)},
      {"google.pubsub.v1.Subscriber/ModifyPushConfig",
       Planned(node, PlanModifyPushConfig, FinishWithStatus)},
      {"google.pubsub.v1.Publisher/DetachSubscription",
       Planned(node, PlanDetach, FinishWithStatus)},
      {"google.pubsub.v1.Subscriber/DeleteSubscription",
       Delete(node, kSubscription, "subscription",
              &pubsub::DeleteSubscriptionRequest::subscription)},
      {"google.pubsub.v1.Subscriber/CreateSnapshot", OnNode(node, CreateSnapshot)},
      {"google.pubsub.v1.Subscriber/UpdateSnapshot", Planned(node, PlanUpdateSnapshot)},
      {"google.pubsub.v1.Subscriber/DeleteSnapshot",
       Delete(node, kSnapshot, "snapshot", &pubsub::DeleteSnapshotRequest::snapshot)},
      {"google.pubsub.v1.Subscriber/Seek", OnNode(node, Seek)},
      {"tidings.v1.Admin/Seek", OnNode(node, SeekOnce)},
  };
}

}  // namespace tidings
