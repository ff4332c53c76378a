#include "broker/catalog/turns.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"

namespace tidings {
namespace {

constexpr size_t kMaxWaiting = 20'000;

std::array<std::string, 2> KeysOf(const stored::Change& change) {
  return {NameOf(change.resource()), absl::StrCat(Raw(TopicOf(change.resource())))};
}

}  // namespace

bool Turns::IsHeld(const stored::Change& change) const {
  return std::ranges::any_of(KeysOf(change),
                             [&](const auto& key) { return queues_.contains(key); });
}

void Turns::Wait(const stored::Change& change, Request request) {
  if (waiting_ >= kMaxWaiting) {
    return request.reply(absl::UnavailableError("too many changes are waiting; try again"));
  }
  const auto [name, topic] = KeysOf(change);
  queues_.at(queues_.contains(name) ? name : topic).push_back(std::move(request));
  ++waiting_;
}

void Turns::Hold(const stored::Change& change) {
  for (const std::string& key : KeysOf(change)) queues_.try_emplace(key);
}

void Turns::Release(const stored::Change& change, absl::FunctionRef<void(Request)> run) {
  const std::array<std::string, 2> keys = KeysOf(change);
  std::array<std::deque<Request>, 2> queues;
  for (size_t i = 0; i < keys.size(); ++i) queues[i] = std::move(queues_.extract(keys[i]).mapped());
  for (size_t i = 0; i < keys.size(); ++i) {
    std::deque<Request>& queue = queues[i];
    for (; !queue.empty() && !queues_.contains(keys[i]); queue.pop_front()) {
      --waiting_;
      run(std::move(queue.front()));
    }
    if (queue.empty()) continue;
    // The key is in hand again. The rest keep their places, ahead of any that have just joined.
    std::deque<Request>& joined = queues_.at(keys[i]);
    std::move(joined.begin(), joined.end(), std::back_inserter(queue));
    joined = std::move(queue);
  }
}

void Turns::RefuseBehind(const stored::Change& change, const absl::Status& status) {
  for (const std::string& key : KeysOf(change)) {
    for (Request& request : std::exchange(queues_.at(key), {})) {
      --waiting_;
      request.reply(status);
    }
  }
}

void Turns::RefuseAll(const absl::Status& status) {
  waiting_ = 0;
  for (auto& [key, queue] : std::exchange(queues_, {})) {
    for (Request& request : queue) request.reply(status);
  }
}

}  // namespace tidings
