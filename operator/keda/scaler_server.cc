#include "operator/keda/scaler_server.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <cmath>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/grpc_status.h"
#include "common/status_macros.h"
#include "external_scaler.grpc.pb.h"
#include "operator/keda/trigger.h"
#include "operator/loop/clock.h"

namespace tidings {
namespace {

using externalscaler::IsActiveResponse;
using externalscaler::ScaledObjectRef;

// KEDA drops a `true` that comes before its HPA exists, and calls the API server for each one.
constexpr absl::Duration kRepeatActive = absl::Seconds(5);

// Ages grow with no change to say so.
constexpr absl::Duration kSweepInterval = absl::Milliseconds(200);

absl::StatusOr<Trigger> TriggerOf(const ScaledObjectRef& object) {
  return Trigger::Parse(object.namespace_(),
                        {object.scalermetadata().begin(), object.scalermetadata().end()});
}

int64_t RoundUp(double value) { return static_cast<int64_t>(std::ceil(value)); }

grpc::ServerUnaryReactor* Reply(grpc::CallbackServerContext* context, const absl::Status& status) {
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  reactor->Finish(ToGrpc(status));
  return reactor;
}

class ActivityStream;

// The open streams, by subscription. The mutex also guards each stream's own state.
struct OpenStreams {
  std::mutex mutex;
  std::multimap<std::string, ActivityStream*> by_subscription;
};

// One StreamIsActive call. It stays open and silent while the backlog is unknown, because KEDA
// would wait up to a minute before opening another. Deletes itself.
class ActivityStream final : public grpc::ServerWriteReactor<IsActiveResponse> {
 public:
  ActivityStream(OpenStreams& streams, const BacklogTable& backlogs,
                 const absl::StatusOr<Trigger>& trigger)
      : streams_(streams), backlogs_(backlogs), trigger_(trigger.value_or(Trigger())) {
    const std::lock_guard lock(streams_.mutex);
    entry_ = streams_.by_subscription.emplace(trigger_.subscription, this);
    if (!trigger.ok()) End(ToGrpc(trigger.status()));
    Push();
  }

  // These two need the mutex held.
  void Push() {
    if (writing_ || end_) return;
    const absl::Time now = MonotonicNow();
    const absl::StatusOr<Backlog> backlog = backlogs_.Find(trigger_.subscription, now);
    if (!backlog.ok()) return;
    const bool active = trigger_.IsActive(*backlog);
    if (last_write_ && active == response_.result() &&
        (!active || now - *last_write_ < kRepeatActive)) {
      return;
    }
    response_.set_result(active);
    last_write_ = now;
    writing_ = true;
    StartWrite(&response_);
  }

  void End(const grpc::Status& status) {
    if (end_) return;
    end_ = status;
    if (!writing_) Finish(status);
  }

 private:
  void OnWriteDone(bool ok) override {
    const std::lock_guard lock(streams_.mutex);
    writing_ = false;
    if (end_) return Finish(*end_);
    if (!ok) return End(grpc::Status::CANCELLED);
    Push();
  }

  void OnCancel() override {
    const std::lock_guard lock(streams_.mutex);
    End(grpc::Status::CANCELLED);
  }

  void OnDone() override {
    {
      const std::lock_guard lock(streams_.mutex);
      streams_.by_subscription.erase(entry_);
    }
    delete this;
  }

  OpenStreams& streams_;
  const BacklogTable& backlogs_;
  const Trigger trigger_;
  std::multimap<std::string, ActivityStream*>::iterator entry_;

  IsActiveResponse response_;
  std::optional<absl::Time> last_write_;
  bool writing_ = false;
  std::optional<grpc::Status> end_;
};

class GrpcScalerServer final : public ScalerServer,
                               private externalscaler::ExternalScaler::CallbackService {
 public:
  GrpcScalerServer(const HostPort& address, const BacklogTable& backlogs) : backlogs_(backlogs) {
    grpc::ServerBuilder builder;
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddListeningPort(address.ToString(), grpc::InsecureServerCredentials(), &port_);
    builder.RegisterService(this);
    server_ = builder.BuildAndStart();
  }

  ~GrpcScalerServer() override {
    if (server_ == nullptr) return;
    {
      // Only a stream that ends with OK resets KEDA's delay before the next.
      const std::lock_guard lock(streams_.mutex);
      for (const auto& [name, stream] : streams_.by_subscription) stream->End(grpc::Status::OK);
    }
    server_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(500));
  }

  uint16_t port() const override { return port_; }

  void OnBacklogUpdate(const BacklogChanges& changes) override {
    const std::lock_guard lock(streams_.mutex);
    if (const absl::Time now = MonotonicNow(); now >= next_sweep_) {
      next_sweep_ = now + kSweepInterval;
      for (const auto& [name, stream] : streams_.by_subscription) stream->Push();
      return;
    }
    for (const std::string& subscription : changes.changed) {
      auto [entry, end] = streams_.by_subscription.equal_range(subscription);
      for (; entry != end; ++entry) entry->second->Push();
    }
  }

 private:
  grpc::ServerUnaryReactor* IsActive(grpc::CallbackServerContext* context,
                                     const ScaledObjectRef* object,
                                     IsActiveResponse* response) override {
    return Reply(context, WithBacklog(*object, [&](const Trigger& trigger, const Backlog& backlog) {
                   response->set_result(trigger.IsActive(backlog));
                 }));
  }

  grpc::ServerWriteReactor<IsActiveResponse>* StreamIsActive(
      grpc::CallbackServerContext*, const ScaledObjectRef* object) override {
    return new ActivityStream(streams_, backlogs_, TriggerOf(*object));
  }

  // It needs no backlog, or KEDA could make no HPA while the broker is away.
  grpc::ServerUnaryReactor* GetMetricSpec(
      grpc::CallbackServerContext* context, const ScaledObjectRef* object,
      externalscaler::GetMetricSpecResponse* response) override {
    const absl::StatusOr<Trigger> trigger = TriggerOf(*object);
    if (trigger.ok()) {
      externalscaler::MetricSpec& spec = *response->add_metricspecs();
      spec.set_metricname(trigger->MetricName());
      spec.set_targetsize(RoundUp(trigger->target));
      spec.set_targetsizefloat(trigger->target);
    }
    return Reply(context, trigger.status());
  }

  grpc::ServerUnaryReactor* GetMetrics(grpc::CallbackServerContext* context,
                                       const externalscaler::GetMetricsRequest* request,
                                       externalscaler::GetMetricsResponse* response) override {
    const auto answer = [&](const Trigger& trigger, const Backlog& backlog) {
      externalscaler::MetricValue& value = *response->add_metricvalues();
      value.set_metricname(trigger.MetricName());
      value.set_metricvalue(RoundUp(trigger.Value(backlog)));
      value.set_metricvaluefloat(trigger.Value(backlog));
    };
    return Reply(context, WithBacklog(request->scaledobjectref(), answer));
  }

  template <typename Use>
  absl::Status WithBacklog(const ScaledObjectRef& object, Use use) const {
    ASSIGN_OR_RETURN(const Trigger trigger, TriggerOf(object));
    ASSIGN_OR_RETURN(const Backlog backlog, backlogs_.Find(trigger.subscription, MonotonicNow()));
    use(trigger, backlog);
    return absl::OkStatus();
  }

  const BacklogTable& backlogs_;
  OpenStreams streams_;
  absl::Time next_sweep_ = absl::InfinitePast();  // Guarded by streams_.mutex.
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ScalerServer>> ScalerServer::Start(const HostPort& address,
                                                                  const BacklogTable& backlogs) {
  std::unique_ptr<ScalerServer> server = std::make_unique<GrpcScalerServer>(address, backlogs);
  if (server->port() != 0) return server;
  return absl::UnavailableError(absl::StrCat("cannot listen on ", address.ToString(),
                                             "; free it, or choose another --scaler-listen"));
}

}  // namespace tidings
