#include "broker/api/deadline.h"

#include <memory>
#include <mutex>
#include <utility>

#include "broker/routing/retry.h"

namespace tidings {
namespace {

constexpr absl::Duration kReplyMargin = absl::Milliseconds(200);

// Passes on the first of two answers: the handler's, and the timer's.
class RacedCall final : public Call {
 public:
  static std::shared_ptr<RacedCall> Around(Call& call) {
    auto raced = std::make_shared<RacedCall>();
    raced->call_ = &call;
    return raced->until_finished_ = raced;
  }

  absl::Duration TimeLeft() const override {
    std::lock_guard lock(mutex_);
    return call_ == nullptr ? absl::ZeroDuration() : call_->TimeLeft();
  }

  bool IsCancelled() const override {
    std::lock_guard lock(mutex_);
    return call_ == nullptr || call_->IsCancelled();
  }

  size_t RoomForDetails() const override {
    std::lock_guard lock(mutex_);
    return call_ == nullptr ? 0 : call_->RoomForDetails();
  }

  void Finish(absl::StatusOr<std::string> response) override {
    const std::shared_ptr<RacedCall> self = std::move(until_finished_);
    Answer(std::move(response));
  }

  void Answer(absl::StatusOr<std::string> response) {
    std::unique_lock lock(mutex_);
    Call* call = std::exchange(call_, nullptr);
    lock.unlock();
    if (call != nullptr) call->Finish(std::move(response));
  }

 private:
  std::shared_ptr<RacedCall> until_finished_;
  mutable std::mutex mutex_;
  Call* call_ = nullptr;
};

bool AllAreLed(const ClusterView& view) {
  for (uint32_t group = 0; group <= view.shards(); ++group) {
    if (!view.LeaderOf(GroupId{group})) return false;
  }
  return true;
}

}  // namespace

Handlers AnsweringInTime(Executor& loop, const ClusterView& view, Handlers handlers) {
  for (auto& [name, handler] : handlers) {
    handler = [&loop, &view, inner = handler](absl::string_view request, Call& call) {
      if (AllAreLed(view) || call.TimeLeft() > kLeaderWait + kReplyMargin)
        return inner(request, call);
      const absl::Duration left = call.TimeLeft();
      const std::shared_ptr<RacedCall> raced = RacedCall::Around(call);
      loop.PostAfter(std::max(left - kReplyMargin, left * 0.75),
                     [raced] { raced->Answer(GaveUp(NoLeader())); });
      if (const absl::Status status = inner(request, *raced); !status.ok()) raced->Finish(status);
      return absl::OkStatus();
    };
  }
  return handlers;
}

}  // namespace tidings
