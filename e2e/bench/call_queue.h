#pragma once

#include <grpcpp/grpcpp.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <thread>
#include <utility>

#include "common/grpc_status.h"
#include "e2e/bench/ledger.h"

namespace tidings::bench {

// The tag of everything on the completion queue.
using Completion = std::function<void(bool ok)>;

template <typename Response>
struct UnaryCall {
  UnaryCall() { context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(30)); }

  grpc::ClientContext context;
  Response response;
  grpc::Status status;
  Completion done;
};

// Runs the completions of gRPC calls on a thread of its own. A call that fails, fails the run.
class CallQueue {
 public:
  explicit CallQueue(Ledger& ledger) : ledger_(ledger) {}

  // Waits for every call to end, since a queue that is shut down must get no new operation.
  void Stop() {
    for (int open = 0; (open = open_calls_) > 0;) open_calls_.wait(open);
    queue_.Shutdown();
    thread_.join();
  }

  // `on_end` gets the response, or null.
  template <typename Stub, typename Request, typename Response, typename OnEnd>
  void Call(Stub& stub,
            std::unique_ptr<grpc::ClientAsyncResponseReader<Response>> (Stub::*start)(
                grpc::ClientContext*, const Request&, grpc::CompletionQueue*),
            const Request& request, OnEnd on_end) {
    auto* call = new UnaryCall<Response>;
    call->done = [this, call, on_end = std::move(on_end)](bool) mutable {
      if (!call->status.ok()) ledger_.Fail(FromGrpc(call->status));
      on_end(call->status.ok() ? &call->response : nullptr);
      EndCall();
      delete call;
    };
    (stub.*start)(&call->context, request, BeginCall())
        ->Finish(&call->response, &call->status, &call->done);
  }

  grpc::CompletionQueue* BeginCall() {
    ++open_calls_;
    return &queue_;
  }

  void EndCall() {
    if (--open_calls_ == 0) open_calls_.notify_all();
  }

 private:
  void Run() {
    void* tag = nullptr;
    bool ok = false;
    while (queue_.Next(&tag, &ok)) (*static_cast<Completion*>(tag))(ok);
  }

  Ledger& ledger_;
  grpc::CompletionQueue queue_;
  std::atomic<int> open_calls_ = 0;
  std::thread thread_{[this] { Run(); }};
};

}  // namespace tidings::bench
