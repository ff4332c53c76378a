#pragma once

#include <deque>
#include <functional>
#include <future>
#include <string>

#include "absl/status/statusor.h"
#include "cli/client/connection.h"

namespace tidings::cli {

// Publishes messages in batches, and builds the next while earlier ones are under way. With an
// ordering key only one is under way, since two calls could overtake each other. It holds a few
// batches at most. After an error it sends no more. Not thread-safe.
class PublishPipeline {
 public:
  // Told of each batch, in order, as long as all before it were confirmed too. `position` is that
  // of its last message.
  using OnConfirmed = std::function<void(const pubsub::PublishResponse&, int64_t position)>;

  // Every message gets the attributes and the ordering key of `model`.
  PublishPipeline(Connection& connection, const std::string& topic, pubsub::PubsubMessage model,
                  OnConfirmed on_confirmed);

  // `position` is the caller's own, such as a line number. May wait for room.
  absl::Status Add(absl::string_view data, int64_t position);

  // Sends what has been added, and reports what has been confirmed meanwhile.
  absl::Status Flush();

  // Also waits until all is confirmed.
  absl::Status Finish();

  bool busy() const { return !under_way_.empty(); }

 private:
  struct Sent {
    std::future<absl::StatusOr<pubsub::PublishResponse>> response;
    int64_t position;
  };

  // Reports confirmed batches, and waits until at most `allowed` are under way.
  absl::Status Collect(size_t allowed);

  Connection& connection_;
  const std::string topic_;
  const pubsub::PubsubMessage model_;
  const size_t model_bytes_;
  const OnConfirmed on_confirmed_;

  pubsub::PublishRequest batch_;
  size_t batch_bytes_ = 0;
  int64_t position_ = 0;
  std::deque<Sent> under_way_;
  absl::Status failure_;
};

}  // namespace tidings::cli
