#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>

#include "absl/time/time.h"
#include "operator/kube/client.h"

namespace tidings::kube {

// Lets one process at a time act, by holding a Lease. A Lease does not fence, so each act must
// still be safe to repeat.
class LeaderElection {
 public:
  LeaderElection(Client& client, const std::string& name_space, const std::string& name);

  // Calls `lead` for each term of office; it must return once `term` is stopped. Blocks until the
  // client is stopped, and then hands the Lease back.
  void Run(const std::function<void(const std::stop_token& term)>& lead);

  // Whether, as far as is known, it is another process's turn. An API server that is away does not
  // change the answer. Thread-safe.
  bool standing_by() const { return standing_by_; }

 private:
  bool Leading() const;
  void Campaign();
  absl::Status TakeOrRenew();
  absl::Status Release() const;

  Client& client_;
  const std::string collection_;
  const std::string name_;

  std::atomic<int64_t> lead_until_nanos_ = 0;  // On the monotonic clock.
  std::atomic<bool> standing_by_ = true;

  // Campaign's thread owns these. Clocks differ, so expiry counts from when we saw a change.
  std::string seen_version_;
  absl::Time seen_at_;
};

}  // namespace tidings::kube
