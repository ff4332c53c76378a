#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace tidings {

// One streaming call, whatever carries it. Thread-safe; after the call has ended, nothing happens.
class Stream {
 public:
  virtual ~Stream() = default;

  // Asks for one more request.
  virtual void Read() = 0;

  // Queues an encoded response. False if the call is ending.
  virtual bool Write(std::string response) = 0;

  // Ends the call after the queued responses. Only the first status counts.
  virtual void Finish(const absl::Status& status) = 0;
};

// Serves one streaming call. It never blocks. OnWritten can run beside the others.
class StreamHandler {
 public:
  virtual ~StreamHandler() = default;

  virtual void OnStart() = 0;
  virtual void OnRequest(absl::string_view request) = 0;
  virtual void OnRequestsEnded() = 0;

  // One response has been sent, in the order of the Write calls.
  virtual void OnWritten() = 0;

  // The last call.
  virtual void OnEnded() = 0;
};

// By full name, such as google.pubsub.v1.Subscriber/StreamingPull.
using StreamHandlers =
    std::map<std::string, std::function<std::shared_ptr<StreamHandler>(std::shared_ptr<Stream>)>>;

}  // namespace tidings
