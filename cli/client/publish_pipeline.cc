#include "cli/client/publish_pipeline.h"

#include <utility>

#include "cli/client/leases.h"
#include "common/status_macros.h"

namespace tidings::cli {
namespace {

constexpr size_t kBatchBytes = 1 << 20;  // A larger message goes alone.
constexpr size_t kBatchesUnderWay = 6;

}  // namespace

PublishPipeline::PublishPipeline(Connection& connection, const std::string& topic,
                                 pubsub::PubsubMessage model, OnConfirmed on_confirmed)
    : connection_(connection),
      topic_(topic),
      model_(std::move(model)),
      model_bytes_(model_.ByteSizeLong()),
      on_confirmed_(std::move(on_confirmed)) {}

absl::Status PublishPipeline::Add(absl::string_view data, int64_t position) {
  const size_t bytes = model_bytes_ + data.size();
  if (batch_.messages_size() == kMaxMessagesPerCall || batch_bytes_ + bytes > kBatchBytes) {
    RETURN_IF_ERROR(Flush());
  }
  pubsub::PubsubMessage& message = *batch_.add_messages();
  if (model_bytes_ > 0) message = model_;
  message.set_data(data.data(), data.size());
  batch_bytes_ += bytes;
  position_ = position;
  return absl::OkStatus();
}

absl::Status PublishPipeline::Flush() {
  if (batch_.messages().empty()) return Collect(kBatchesUnderWay);
  RETURN_IF_ERROR(Collect(model_.ordering_key().empty() ? kBatchesUnderWay - 1 : 0));
  batch_.set_topic(topic_);
  batch_bytes_ = 0;
  auto publish = [this, request = std::exchange(batch_, {})]() mutable {
    // Freed here, so that the reading thread need not.
    return connection_.Call(&BrokerClient::Publish, std::exchange(request, {}));
  };
  under_way_.push_back({std::async(std::launch::async, std::move(publish)), position_});
  return absl::OkStatus();
}

absl::Status PublishPipeline::Finish() {
  RETURN_IF_ERROR(Flush());
  return Collect(0);
}

absl::Status PublishPipeline::Collect(size_t allowed) {
  while (failure_.ok() && busy()) {
    Sent& oldest = under_way_.front();
    if (under_way_.size() <= allowed &&
        oldest.response.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      break;
    }
    const absl::StatusOr<pubsub::PublishResponse> response = oldest.response.get();
    failure_ = response.status();
    if (response.ok()) on_confirmed_(*response, oldest.position);
    under_way_.pop_front();
  }
  return failure_;
}

}  // namespace tidings::cli
