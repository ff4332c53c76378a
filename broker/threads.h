#pragma once

#include <algorithm>
#include <deque>
#include <thread>

#include "absl/strings/str_cat.h"
#include "broker/node/node.h"
#include "broker/runtime/event_loop.h"

namespace tidings {

// The threads of a real broker's node.
class Threads {
 public:
  // Half the cores get a loop. gRPC and the disk need the others.
  explicit Threads(uint32_t shards) {
    const uint32_t count = std::clamp(std::thread::hardware_concurrency() / 2, 1U, shards);
    for (uint32_t i = 0; i < count; ++i) loops_.push_back(&Add(absl::StrCat("loop-", i)));
  }

  Node::Executors executors() { return {loops_, log_, checkpoint_, reader_, &push_}; }

  void Start() {
    for (EventLoop& thread : all_) thread.Start();
  }

  void Stop() {
    for (EventLoop& thread : all_) thread.Stop();
  }

 private:
  EventLoop& Add(std::string name) { return all_.emplace_back(std::move(name)); }

  std::deque<EventLoop> all_;
  std::vector<Executor*> loops_;
  EventLoop& log_ = Add("log");
  EventLoop& checkpoint_ = Add("checkpoint");
  EventLoop& reader_ = Add("reader");
  EventLoop& push_ = Add("push");
};

}  // namespace tidings
