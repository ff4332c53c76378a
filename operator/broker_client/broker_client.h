#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "operator/manifest/resource.h"
#include "tidings/v1/admin.pb.h"

namespace tidings {

// The brokers' API, for any kind of resource, over one connection at a time. Calls block, and
// return the broker's own status, or UNAVAILABLE while none can be reached. Thread-safe.
class BrokerClient {
 public:
  // `stop` ends every call, running or future, with CANCELLED.
  BrokerClient(std::string address, std::stop_token stop,
               absl::Duration call_timeout = absl::Seconds(20));
  ~BrokerClient();

  // UNAVAILABLE as soon as the connection is refused, and DEADLINE_EXCEEDED if nothing answers.
  // Calls connect by themselves; this only tells sooner.
  absl::Status Connect(absl::Duration timeout);

  absl::StatusOr<Resource> Get(Kind kind, const std::string& name);

  // Appends one page of the resources of `project`, as in projects/shop. Returns the next page's
  // token, which is empty after the last.
  absl::StatusOr<std::string> List(Kind kind, const std::string& project,
                                   const std::string& page_token, std::vector<Resource>& resources);

  absl::StatusOr<bool> HasSubscriptions(const std::string& topic);

  // `parent` is the full name of a subscription's topic, or of a snapshot's subscription.
  absl::StatusOr<Resource> Create(const Resource& resource, const std::string& parent);

  absl::StatusOr<Resource> Update(const Resource& resource, const std::vector<std::string>& fields);
  absl::Status Delete(Kind kind, const std::string& name);

  // False if the request's id had been used.
  absl::StatusOr<bool> Seek(const v1::SeekRequest& request);

  absl::Status SeekWithoutId(const pubsub::SeekRequest& request);

  absl::StatusOr<pubsub::PublishResponse> Publish(const pubsub::PublishRequest& request);

  // Waits about `wait` for a first message, or until `cancel`.
  absl::StatusOr<pubsub::PullResponse> Pull(const std::string& subscription, int max_messages,
                                            absl::Duration wait, const std::stop_token& cancel);

  absl::Status Acknowledge(const std::string& subscription, absl::Span<const std::string> ack_ids);
  absl::Status ModifyAckDeadline(const std::string& subscription,
                                 absl::Span<const std::string> ack_ids, absl::Duration deadline);
  absl::StatusOr<v1::PeekResponse> Peek(const v1::PeekRequest& request);

  // These two give up after two seconds.
  absl::StatusOr<v1::Cluster> GetCluster();
  absl::StatusOr<v1::Cluster> Resize(uint32_t brokers);

  // Returns when the stream ends, has been silent for a second, or on `cancel`.
  absl::Status WatchBacklog(const std::function<void(const v1::BacklogUpdate&)>& on_update,
                            const std::stop_token& cancel = {});

  // Takes a new connection, which a Service may give to another broker. Calls that wait on the old
  // one are sent again.
  void Reconnect();

  // The address of one broker behind the Service, which has the same port.
  std::string AddressOn(const std::string& host) const {
    return host + address_.substr(address_.rfind(':'));
  }

  const std::stop_token& stop() const { return stop_; }

 private:
  struct Connection;

  std::shared_ptr<Connection> connection();

  template <typename Method, typename Request>
  auto Call(Method method, const Request& request, std::optional<absl::Duration> timeout = {},
            const std::stop_token& cancel = {});

  const std::string address_;
  const std::stop_token stop_;
  const absl::Duration call_timeout_;

  std::mutex mutex_;
  std::shared_ptr<Connection> connection_;
};

}  // namespace tidings
