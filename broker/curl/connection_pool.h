#pragma once

#include <curl/curl.h>
#include <sys/epoll.h>

#include <cstdint>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "broker/curl/transfer.h"

namespace tidings {

// Transfers that share connections: a libcurl multi handle, whose sockets an epoll instance
// watches. Not thread-safe.
class ConnectionPool {
 public:
  using Clock = Transfer::Clock;

  // Its events carry `number`. It has at most `size` connections, idle ones included.
  ConnectionPool(int epoll, uint32_t number, size_t size);
  ConnectionPool(const ConnectionPool&) = delete;
  ~ConnectionPool();

  static uint32_t NumberIn(const epoll_event& event) { return event.data.u64 >> 32; }

  // Ends the connection if the event is about an idle one, and says whether it was. A wait's events
  // all have to come here before any goes to OnReady, which may close a socket or use it again.
  static bool EndIfIdle(const epoll_event& event);

  bool is_full() const { return running_.size() >= size_; }
  bool IsIdleSince(Clock::time_point time) const { return running_.empty() && last_end_ <= time; }
  Clock::time_point timer() const { return timer_; }

  // The transfer has been prepared.
  void Add(std::unique_ptr<Transfer> transfer);

  // These finish the transfers that end.
  void OnReady(const epoll_event& event);
  void OnTimer();

 private:
  void Drive(curl_socket_t socket, int events);

  static int Watch(CURL* easy, curl_socket_t socket, int what, void* self, void*);
  static int SetTimer(CURLM* multi, long milliseconds, void* self);

  const int epoll_;
  const uint32_t number_;
  const size_t size_;
  CURLM* const multi_ = curl_multi_init();
  absl::flat_hash_map<CURL*, std::unique_ptr<Transfer>> running_;
  Clock::time_point timer_ = Clock::time_point::max();
  Clock::time_point last_end_;
};

}  // namespace tidings
