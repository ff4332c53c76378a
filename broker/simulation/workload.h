#pragma once

#include <random>
#include <string>
#include <vector>

#include "broker/simulation/promises.h"

namespace tidings {

// Random clients that keep a broker busy, and write down its promises as they come. A crash may
// follow any call to Run, with calls in flight; the next one goes on with the restarted broker.
class Workload {
 public:
  Workload(uint64_t seed, Promises& promises) : random_(seed), promises_(promises) {}

  // Publishes, pulls and acks at once, with a few changes to the catalog among them.
  absl::Status Run(SimulatedBroker& broker);

 private:
  absl::Status CreateTopics();
  void Publish();
  void Consume(const std::string& subscription);
  absl::Status ChangeCatalog();

  absl::Status AddSubscription(const std::string& topic);
  absl::Status AddSnapshot(const std::string& subscription);
  absl::Status Seek(const std::string& subscription, const Client::SeekTarget& target);
  absl::Status Delete(const std::string& id);

  // One that exists, or "".
  std::string Choose(bool snapshot);
  std::string NewId(const std::string& prefix) { return absl::StrCat(prefix, "-", ++last_id_); }

  std::mt19937_64 random_;
  Promises& promises_;
  int last_id_ = 0;
  int changes_ = 0;

  // Of the current life.
  SimulatedBroker* broker_ = nullptr;
  std::optional<Client> client_;
  int consuming_ = 0;
  absl::Status failure_;
};

}  // namespace tidings
