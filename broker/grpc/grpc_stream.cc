#include "broker/grpc/grpc_stream.h"

#include <deque>
#include <mutex>
#include <optional>

#include "broker/grpc/buffers.h"
#include "common/grpc_status.h"

namespace tidings {
namespace {

// gRPC takes one write at a time, and nothing after Finish. It never reacts inside our calls, so
// they can be made under the mutex.
class GrpcStream final : public Stream, public RawReactor {
 public:
  explicit GrpcStream(OpenCalls::Ticket ticket) : ticket_(std::move(ticket)) {}

  // It and its handler own each other until the call is done.
  void Start(std::shared_ptr<StreamHandler> handler) {
    handler_ = std::move(handler);
    handler_->OnStart();
  }

  void Read() override {
    std::lock_guard lock(mutex_);
    if (!outcome_) StartRead(&request_);
  }

  bool Write(std::string response) override {
    std::lock_guard lock(mutex_);
    if (outcome_) return false;
    unwritten_.push_back(ToBuffer(std::move(response)));
    if (unwritten_.size() == 1) StartWrite(&unwritten_.front());
    return true;
  }

  void Finish(const absl::Status& status) override {
    std::lock_guard lock(mutex_);
    if (outcome_) return;
    outcome_ = ToGrpc(status);
    if (unwritten_.empty()) RawReactor::Finish(*outcome_);
  }

 private:
  void OnReadDone(bool ok) override {
    if (!ok) return handler_->OnRequestsEnded();
    const FlatBytes request(request_);
    if (!request.status().ok()) return Finish(request.status());
    handler_->OnRequest(request.view());
  }

  void OnWriteDone(bool ok) override {
    {
      std::lock_guard lock(mutex_);
      unwritten_.pop_front();
      if (!ok) {
        unwritten_.clear();
        outcome_ = grpc::Status::CANCELLED;
      }
      if (!unwritten_.empty()) {
        StartWrite(&unwritten_.front());
      } else if (outcome_) {
        RawReactor::Finish(*outcome_);
      }
    }
    if (ok) handler_->OnWritten();
  }

  void OnCancel() override { Finish(absl::CancelledError()); }

  void OnDone() override {
    const std::shared_ptr<StreamHandler> handler = std::move(handler_);
    ticket_.reset();
    handler->OnEnded();
  }

  OpenCalls::Ticket ticket_;
  std::shared_ptr<StreamHandler> handler_;
  grpc::ByteBuffer request_;

  std::mutex mutex_;  // Guards all below.
  std::deque<grpc::ByteBuffer> unwritten_;
  std::optional<grpc::Status> outcome_;
};

}  // namespace

RawReactor* StartStream(const StreamHandlers::mapped_type& make_handler, OpenCalls::Ticket ticket) {
  const auto stream = std::make_shared<GrpcStream>(std::move(ticket));
  stream->Start(make_handler(stream));
  return stream.get();
}

}  // namespace tidings
