#include "broker/curl/connection_pool.h"

#include <sys/socket.h>

#include <array>
#include <utility>

#include "common/check.h"

namespace tidings {
namespace {

// An event's data is the pool's number, this bit and the socket.
constexpr uint64_t kIdle = uint64_t{1} << 31;

curl_socket_t SocketIn(const epoll_event& event) {
  return static_cast<curl_socket_t>(event.data.u64 & (kIdle - 1));
}

}  // namespace

ConnectionPool::ConnectionPool(int epoll, uint32_t number, size_t size)
    : epoll_(epoll), number_(number), size_(size) {
  const auto set = [this](CURLMoption option, auto value) {
    CHECK(curl_multi_setopt(multi_, option, value) == CURLM_OK);
  };
  set(CURLMOPT_SOCKETFUNCTION, &Watch);
  set(CURLMOPT_SOCKETDATA, this);
  set(CURLMOPT_TIMERFUNCTION, &SetTimer);
  set(CURLMOPT_TIMERDATA, this);
  set(CURLMOPT_PIPELINING, long{CURLPIPE_NOTHING});
  set(CURLMOPT_MAXCONNECTS, static_cast<long>(size));
  set(CURLMOPT_MAX_TOTAL_CONNECTIONS, static_cast<long>(size));
}

ConnectionPool::~ConnectionPool() {
  for (const auto& [easy, transfer] : running_) curl_multi_remove_handle(multi_, easy);
  curl_multi_cleanup(multi_);
}

void ConnectionPool::Add(std::unique_ptr<Transfer> transfer) {
  CURL* easy = transfer->easy();
  running_[easy] = std::move(transfer);
  CHECK(curl_multi_add_handle(multi_, easy) == CURLM_OK);
}

// libcurl 7.88 uses a connection again although bytes are waiting on it. It would then take a stray
// response for the next request's answer, and the end of a TLS session for a lost request.
bool ConnectionPool::EndIfIdle(const epoll_event& event) {
  if ((event.data.u64 & kIdle) == 0) return false;
  shutdown(SocketIn(event), SHUT_RDWR);
  std::array<char, 4096> unasked;
  while (recv(SocketIn(event), unasked.data(), unasked.size(), MSG_DONTWAIT) > 0) continue;
  return true;
}

void ConnectionPool::OnReady(const epoll_event& event) {
  Drive(SocketIn(event), (event.events & (EPOLLIN | EPOLLHUP | EPOLLERR) ? CURL_CSELECT_IN : 0) |
                             (event.events & EPOLLOUT ? CURL_CSELECT_OUT : 0));
}

void ConnectionPool::OnTimer() {
  timer_ = Clock::time_point::max();
  Drive(CURL_SOCKET_TIMEOUT, 0);
}

void ConnectionPool::Drive(curl_socket_t socket, int events) {
  int ignored = 0;
  curl_multi_socket_action(multi_, socket, events, &ignored);
  while (const CURLMsg* message = curl_multi_info_read(multi_, &ignored)) {
    const CURLcode result = message->data.result;
    const auto finished = running_.extract(message->easy_handle);
    curl_multi_remove_handle(multi_, finished.key());
    finished.mapped()->Finish(result);
    last_end_ = Clock::now();
  }
}

int ConnectionPool::Watch(CURL* /*easy*/, curl_socket_t socket, int what, void* self, void*) {
  const ConnectionPool& pool = *static_cast<ConnectionPool*>(self);
  epoll_event event{};
  event.data.u64 = uint64_t{pool.number_} << 32 | static_cast<uint32_t>(socket);
  if (what & CURL_POLL_IN) event.events |= EPOLLIN;
  if (what & CURL_POLL_OUT) event.events |= EPOLLOUT;
  if (what == CURL_POLL_REMOVE) {
    // It is idle from now on, or closed, which takes it out of the epoll instance.
    event.events = EPOLLIN | EPOLLONESHOT;
    event.data.u64 |= kIdle;
  }
  if (epoll_ctl(pool.epoll_, EPOLL_CTL_MOD, socket, &event) != 0 && what != CURL_POLL_REMOVE) {
    epoll_ctl(pool.epoll_, EPOLL_CTL_ADD, socket, &event);  // If this fails too, it times out.
  }
  return 0;
}

int ConnectionPool::SetTimer(CURLM* /*multi*/, long milliseconds, void* self) {
  static_cast<ConnectionPool*>(self)->timer_ =
      milliseconds < 0 ? Clock::time_point::max()
                       : Clock::now() + std::chrono::milliseconds(milliseconds);
  return 0;
}

}  // namespace tidings
