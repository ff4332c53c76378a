#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "broker/push/failure_log.h"
#include "broker/push/http_client.h"
#include "broker/push/pace.h"
#include "broker/push/push_budget.h"
#include "broker/push/push_metrics.h"
#include "broker/push/push_request.h"
#include "broker/routing/delivery_router.h"

namespace tidings {

// A subscriber that takes one subscription's messages as a series of Pulls would, and posts each to
// the endpoint. It keeps no queue: what it cannot send at once, it gives back. Its loop owns it.
class Pusher : public std::enable_shared_from_this<Pusher> {
 public:
  struct Parts {
    Executor& loop;
    HttpClient& http;
    DeliveryRouter& deliveries;
    Directory& directory;
    const ClusterClock& clock;
    PushBudget& budget;
    int64_t max_window;
  };

  Pusher(const Parts& parts, ResourcePtr subscription);

  // Unless `active`, it starts no request. Those that are open go on, and their answers count.
  void Update(ResourcePtr subscription, bool active);

  // Gives back the messages of the open requests, since the broker will not hear their answers.
  void Abandon();

  const ResourcePtr& subscription() const { return subscription_; }
  // No request is open, and no ack is on its way.
  bool is_quiet() const { return requests_.empty() && !has_verdicts_ && settling_ == 0; }
  PushStats Stats() const;

 private:
  class Inbox;

  struct Request {
    uint32_t partition;
    DeliveryRef delivery;
    int64_t bytes;
    uint64_t endpoint;
    uint64_t round;
    absl::Duration started;
    bool judged = false;
  };

  // What starts afresh with each push_endpoint.
  struct Endpoint {
    uint64_t number;
    Pace pace;
    FailureLog log{};
    int64_t open = 0;
  };

  Amount Room() const;
  void Fetch();
  void StopFetching();
  void FetchAt(absl::Duration uptime);
  bool EndFetch(ReceiverId receiver);
  void OnMessages(ReceiverId receiver, const std::vector<Leased>& messages);
  void OnClosed(ReceiverId receiver);

  bool TrySend(uint32_t partition, const DeliveryRef& delivery, const PushedMessage& message);
  void Judge(Request& request, const HttpOutcome& outcome);
  void OnDone(uint64_t id, const HttpOutcome& outcome);

  void Keep(DeliveryRefs& batch, uint32_t partition, const DeliveryRef& delivery);
  void SettleSoon();
  void Settle();

  const Parts parts_;
  ResourcePtr subscription_;
  bool active_ = false;
  Endpoint endpoint_;

  std::optional<DeliveryRouter::Attachment> fetch_;
  bool is_idle_ = false;  // The last fetch found nothing.
  absl::Duration next_fetch_ = absl::InfiniteDuration();
  int64_t expected_bytes_ = 1;  // The next request is taken to be as large as the last.

  uint64_t last_request_ = 0;
  std::map<uint64_t, Request> requests_;
  Amount held_;

  // Verdicts that the partitions have yet to be told.
  DeliveryRefs acked_;
  DeliveryRefs failed_;
  DeliveryRefs unsent_;
  bool has_verdicts_ = false;
  bool settles_soon_ = false;
  int64_t settling_ = 0;

  PushStats stats_;
};

}  // namespace tidings
