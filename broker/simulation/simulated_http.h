#pragma once

#include <functional>
#include <map>
#include <memory>

#include "broker/push/http_client.h"
#include "broker/runtime/executor.h"

namespace tidings {

// Stands for every push endpoint. It calls answer(outcome) once, at any time.
using PushEndpoint =
    std::function<void(const HttpRequest& request, std::function<void(HttpOutcome)> answer)>;

// One broker's way to that endpoint. An answer that comes after the broker has gone is dropped.
class SimulatedHttp final : public HttpClient {
 public:
  SimulatedHttp(Executor& executor, const PushEndpoint& endpoint)
      : executor_(executor), endpoint_(endpoint) {}

  void Post(HttpRequest request, Callbacks callbacks) override {
    const int id = ++last_id_;
    (*open_)[id] = std::move(callbacks);
    executor_.Post([this, id, request = std::move(request)] {
      endpoint_(request, [this, id, open = std::weak_ptr(open_)](const HttpOutcome& outcome) {
        if (open.expired()) return;
        executor_.Post([this, id, outcome] { open_->extract(id).mapped().on_done(outcome); });
      });
    });
  }

 private:
  Executor& executor_;
  const PushEndpoint& endpoint_;
  const std::shared_ptr<std::map<int, Callbacks>> open_ =
      std::make_shared<std::map<int, Callbacks>>();
  int last_id_ = 0;
};

}  // namespace tidings
