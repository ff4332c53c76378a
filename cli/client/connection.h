#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/target.h"
#include "operator/broker_client/broker_client.h"

namespace tidings::cli {

// A broker that has answered. Thread-safe.
class Connection {
 public:
  // Fails at once if the connection is refused, and within seconds if nothing answers.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const Target& target,
                                                          const std::stop_token& stop);

  Connection(Target target, std::stop_token stop);

  // Calls a method of BrokerClient, and again while the broker is unavailable, as it is when a
  // leader changes. After `stop` a call is still made, so that commands can clean up, but only
  // once.
  template <typename Method, typename... Parameters>
  auto Call(Method method, Parameters&&... parameters) {
    std::optional<std::invoke_result_t<Method, BrokerClient&, Parameters&...>> result;
    const absl::Status status = Retry([&] {
      result.emplace(std::invoke(method, client_, parameters...));
      return StatusOf(*result);
    });
    if (!status.ok()) result.emplace(status);
    return *std::move(result);
  }

  // Nullopt if there is none.
  absl::StatusOr<std::optional<Resource>> Find(Kind kind, const std::string& name);
  absl::StatusOr<std::vector<Resource>> List(Kind kind, const std::string& project);

  // Every subscription's backlog, and the broker's time.
  absl::StatusOr<v1::BacklogUpdate> ReadBacklogs();

  // For calls that are not to be tried again.
  BrokerClient& client() { return client_; }

  const Target& target() const { return target_; }
  const std::stop_token& stop() const { return stop_; }

 private:
  static const absl::Status& StatusOf(const absl::Status& status) { return status; }
  template <typename Value>
  static const absl::Status& StatusOf(const absl::StatusOr<Value>& result) {
    return result.status();
  }

  absl::Status Retry(const std::function<absl::Status()>& attempt);
  void MendConnection();

  const Target target_;
  const std::stop_token stop_;
  BrokerClient client_;
  std::mutex mend_mutex_;
  std::atomic<bool> outage_noted_ = false;
};

// The first update of Admin.WatchBacklog, with no retry.
absl::StatusOr<v1::BacklogUpdate> ReadBacklogsOnce(BrokerClient& client);

}  // namespace tidings::cli
