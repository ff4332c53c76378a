#include "broker/api/handlers.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

using enum ResourceKind;

// Some clients keep gRPC's limit of 4 MiB a message.
constexpr size_t kPageBytes = 3 << 20;

template <typename Request>
Handler Get(const Directory& directory, ResourceKind kind, const char* field,
            NameField<Request> name) {
  return Parsing<Request>([=, &directory](const Request& request, Call& call) {
    ASSIGN_OR_RETURN(const ResourcePtr found, directory.Resolve(kind, field, (request.*name)()));
    call.Finish(ViewOf(*found).SerializeAsString());
    return absl::OkStatus();
  });
}

// Answers with one page. list(after, limit) gives resources, and add(response, resource) adds one.
template <typename Response>
absl::Status FinishPage(absl::string_view scope, const auto& request, auto list, auto add,
                        Call& call) {
  ASSIGN_OR_RETURN(const Page page, ParsePage(scope, request.page_size(), request.page_token()));
  const std::vector<ResourcePtr> found = list(page.after, page.size + 1);
  Response response;
  size_t bytes = 0;
  for (int i = 0; i < std::ssize(found); ++i) {
    if (i == page.size || bytes >= kPageBytes) {
      response.set_next_page_token(PageToken(scope, NameOf(*found[i - 1])));
      break;
    }
    bytes += ViewOf(*found[i]).ByteSizeLong();
    add(response, *found[i]);
  }
  call.Finish(response.SerializeAsString());
  return absl::OkStatus();
}

template <typename Request, typename Response, typename View>
Handler ListInProject(const Directory& directory, ResourceKind kind, View* (Response::*add)()) {
  return Parsing<Request>([=, &directory](const Request& request, Call& call) {
    RETURN_IF_ERROR(CheckProject("project", request.project()));
    return FinishPage<Response>(
        CollectionOf(kind, request.project()), request,
        [&](absl::string_view after, size_t limit) {
          return directory.InProject(kind, request.project(), after, limit);
        },
        [&](Response& response, const stored::Resource& resource) {
          (response.*add)()->CopyFrom(ViewOf(resource));
        },
        call);
  });
}

std::vector<ResourcePtr> ListAttached(const Directory& directory, ResourceKind kind, TopicId topic,
                                      absl::string_view after, size_t limit) {
  std::vector<ResourcePtr> attached;
  std::string last(after);
  while (attached.size() < limit) {
    const auto more = directory.OnTopic(kind, topic, last, limit - attached.size());
    if (more.empty()) break;
    last = NameOf(*more.back());
    std::ranges::copy_if(more, std::back_inserter(attached),
                         [](const ResourcePtr& any) { return !any->subscription().detached(); });
  }
  return attached;
}

template <typename Request, typename Response>
Handler ListOnTopic(const Directory& directory, ResourceKind kind,
                    std::string* (Response::*add)()) {
  return Parsing<Request>([=, &directory](const Request& request, Call& call) {
    ASSIGN_OR_RETURN(const ResourcePtr topic, directory.Resolve(kTopic, "topic", request.topic()));
    return FinishPage<Response>(
        CollectionOf(kind, request.topic()), request,
        [&](absl::string_view after, size_t limit) {
          return ListAttached(directory, kind, TopicOf(*topic), after, limit);
        },
        [&](Response& response, const stored::Resource& resource) {
          *(response.*add)() = NameOf(resource);
        },
        call);
  });
}

}  // namespace

Handlers LookupHandlers(const Directory& directory) {
  return {
      {"google.pubsub.v1.Publisher/GetTopic",
       Get(directory, kTopic, "topic", &pubsub::GetTopicRequest::topic)},
      {"google.pubsub.v1.Subscriber/GetSubscription",
       Get(directory, kSubscription, "subscription",
           &pubsub::GetSubscriptionRequest::subscription)},
      {"google.pubsub.v1.Subscriber/GetSnapshot",
       Get(directory, kSnapshot, "snapshot", &pubsub::GetSnapshotRequest::snapshot)},
      {"google.pubsub.v1.Publisher/ListTopics",
       ListInProject<pubsub::ListTopicsRequest>(directory, kTopic,
                                                &pubsub::ListTopicsResponse::add_topics)},
      {"google.pubsub.v1.Subscriber/ListSubscriptions",
       ListInProject<pubsub::ListSubscriptionsRequest>(
           directory, kSubscription, &pubsub::ListSubscriptionsResponse::add_subscriptions)},
      {"google.pubsub.v1.Subscriber/ListSnapshots",
       ListInProject<pubsub::ListSnapshotsRequest>(directory, kSnapshot,
                                                   &pubsub::ListSnapshotsResponse::add_snapshots)},
      {"google.pubsub.v1.Publisher/ListTopicSubscriptions",
       ListOnTopic<pubsub::ListTopicSubscriptionsRequest>(
           directory, kSubscription, &pubsub::ListTopicSubscriptionsResponse::add_subscriptions)},
      {"google.pubsub.v1.Publisher/ListTopicSnapshots",
       ListOnTopic<pubsub::ListTopicSnapshotsRequest>(
           directory, kSnapshot, &pubsub::ListTopicSnapshotsResponse::add_snapshots)},
  };
}

}  // namespace tidings
