#include "broker/api/handlers.h"

namespace tidings {
namespace {

class WatchBacklog final : public StreamHandler,
                           public BacklogWatcher,
                           public std::enable_shared_from_this<WatchBacklog> {
 public:
  WatchBacklog(BacklogBoard& board, std::shared_ptr<Stream> stream)
      : board_(board), stream_(std::move(stream)) {}

  // The request has no fields, so it is not read.
  void OnStart() override { board_.Watch(shared_from_this()); }
  void OnRequest(absl::string_view /*request*/) override {}
  void OnRequestsEnded() override {}
  void OnWritten() override { board_.Resume(shared_from_this()); }
  void OnEnded() override { board_.Unwatch(shared_from_this()); }

  void Send(const v1::BacklogUpdate& update) override {
    stream_->Write(update.SerializeAsString());
  }
  void Close(const absl::Status& status) override { stream_->Finish(status); }

 private:
  BacklogBoard& board_;
  const std::shared_ptr<Stream> stream_;
};

}  // namespace

std::shared_ptr<StreamHandler> ServeWatchBacklog(Node& node, std::shared_ptr<Stream> stream) {
  return std::make_shared<WatchBacklog>(node.backlogs(), std::move(stream));
}

}  // namespace tidings
