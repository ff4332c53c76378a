#include "broker/curl/curl_client.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <deque>
#include <map>
#include <mutex>
#include <span>
#include <thread>

#include "absl/strings/str_cat.h"
#include "broker/curl/connection_pool.h"
#include "broker/curl/host_names.h"
#include "common/check.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using enum HttpOutcome::Kind;

constexpr auto kSweepInterval = 250ms;

// libcurl closes idle connections only when it makes a request.
constexpr auto kClosePoolAfter = 30s;

// For each request libcurl goes through all the connections of its pool. In one pool, an endpoint
// that held thousands would slow all the others.
constexpr size_t kLargestPool = 128;

// In an event, in place of a pool's number.
constexpr uint32_t kWakeUp = UINT32_MAX;

class CurlClient final : public HttpClient {
 public:
  CurlClient(CurlOptions options, TrustedRoots roots)
      : options_(std::move(options)),
        roots_(std::move(roots)),
        pools_((options_.max_connections + kLargestPool - 1) / kLargestPool) {
    epoll_event event{.events = EPOLLIN, .data = {.u64 = uint64_t{kWakeUp} << 32}};
    CHECK(epoll_ctl(epoll_, EPOLL_CTL_ADD, wake_, &event) == 0);
    names_.emplace(options_.resolver, [this](const std::string& host, IpAddresses found) {
      Enqueue([this, host, found = std::move(found)] { OnFound(host, found); });
    });
    thread_ = std::thread([this] { Run(); });
  }

  ~CurlClient() override {
    Enqueue([this] { stopping_ = true; });
    thread_.join();
    names_.reset();
    pools_.clear();
    close(wake_);
    close(epoll_);
  }

  void Post(HttpRequest request, Callbacks callbacks) override {
    auto transfer = std::make_unique<Transfer>(std::move(request), std::move(callbacks));
    Enqueue([this, transfer = std::move(transfer)]() mutable { Begin(std::move(transfer)); });
  }

 private:
  using Work = absl::AnyInvocable<void()>;

  void Enqueue(Work work) {
    std::lock_guard lock(mutex_);
    if (queue_.empty()) eventfd_write(wake_, 1);
    queue_.push_back(std::move(work));
  }

  void Run() {
    pthread_setname_np(pthread_self(), "push-http");
    // OpenSSL may write to a closed socket.
    sigset_t pipe;
    sigemptyset(&pipe);
    sigaddset(&pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe, nullptr);

    std::array<epoll_event, 256> events;
    while (!stopping_) {
      const int count = epoll_wait(epoll_, events.data(), events.size(), MillisecondsToWait());
      const auto end = std::remove_if(events.begin(), events.begin() + std::max(count, 0),
                                      ConnectionPool::EndIfIdle);
      for (const epoll_event& event : std::span(events.begin(), end)) {
        const uint32_t number = ConnectionPool::NumberIn(event);
        number == kWakeUp ? RunQueue() : pools_[number]->OnReady(event);
      }
      const Clock::time_point now = Clock::now();
      for (const auto& pool : pools_) {
        if (pool && pool->timer() <= now) pool->OnTimer();
      }
      if (now >= next_sweep_) Sweep(now);
    }
  }

  int MillisecondsToWait() const {
    Clock::time_point due = unresolved_.empty() ? Clock::time_point::max() : next_sweep_;
    for (const auto& pool : pools_) {
      if (pool) due = std::min({due, pool->timer(), next_sweep_});
    }
    if (due == Clock::time_point::max()) return -1;
    return std::max<int>(std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now()).count(),
                         0);
  }

  void RunQueue() {
    std::vector<Work> queue;
    {
      std::lock_guard lock(mutex_);
      eventfd_t ignored = 0;
      eventfd_read(wake_, &ignored);
      queue.swap(queue_);
    }
    for (Work& work : queue) work();
  }

  void Begin(std::unique_ptr<Transfer> transfer) {
    if (!transfer->ParseUrl()) {
      return transfer->Fail(kForbidden, "push_endpoint is not a valid http or https URL");
    }
    const std::string host = transfer->host_name();
    if (host.empty()) return Connect(std::move(transfer), std::vector<std::string>());
    if (const IpAddresses* known = names_->Find(host, Clock::now())) {
      return Connect(std::move(transfer), *known);
    }
    unresolved_[host].push_back(std::move(transfer));
  }

  void OnFound(const std::string& host, const IpAddresses& found) {
    names_->Learn(host, found, Clock::now());
    if (auto waiting = unresolved_.extract(host)) {
      for (auto& transfer : waiting.mapped()) Connect(std::move(transfer), found);
    }
  }

  void Connect(std::unique_ptr<Transfer> transfer, const IpAddresses& addresses) {
    if (!addresses.ok()) {
      return transfer->Fail(kUnreachable, absl::StrCat("cannot look up ", transfer->host_name(),
                                                       ": ", addresses.status().message()));
    }
    transfer->Prepare(*addresses, options_.guard, *roots_);
    ConnectionPool& pool = PoolFor(transfer->authority());
    pool.Add(std::move(transfer));
  }

  // A host's requests try the pools in the same order, and so find its idle connections.
  ConnectionPool& PoolFor(const std::string& authority) {
    const size_t count = pools_.size();
    const size_t first = std::hash<std::string>()(authority) % count;
    for (size_t step = 0; step < count; ++step) {
      const size_t number = (first + step) % count;
      std::unique_ptr<ConnectionPool>& pool = pools_[number];
      if (!pool) {
        pool = std::make_unique<ConnectionPool>(epoll_, number,
                                                (options_.max_connections + count - 1) / count);
      }
      if (!pool->is_full()) return *pool;
    }
    return *pools_[first];  // It waits there for a connection.
  }

  void Sweep(Clock::time_point now) {
    next_sweep_ = now + kSweepInterval;
    for (auto& [host, waiting] : unresolved_) {
      for (; !waiting.empty() && waiting.front()->connect_deadline() <= now; waiting.pop_front()) {
        waiting.front()->Fail(kUnreachable, absl::StrCat("the lookup of ", host, " timed out"));
      }
    }
    std::erase_if(unresolved_, [](const auto& entry) { return entry.second.empty(); });
    names_->Sweep(now);
    for (auto& pool : pools_) {
      if (pool && pool->IsIdleSince(now - kClosePoolAfter)) pool.reset();
    }
  }

  const CurlOptions options_;
  const TrustedRoots roots_;
  const int epoll_ = epoll_create1(EPOLL_CLOEXEC);
  const int wake_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

  std::mutex mutex_;  // Guards the queue.
  std::vector<Work> queue_;

  // The thread owns these.
  std::optional<HostNames> names_;
  std::map<std::string, std::deque<std::unique_ptr<Transfer>>> unresolved_;  // By host name.
  std::vector<std::unique_ptr<ConnectionPool>> pools_;  // Null while not in use.
  Clock::time_point next_sweep_;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpClient>> StartCurlClient(CurlOptions options) {
  static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (initialised != CURLE_OK) {
    return absl::InternalError(
        absl::StrCat("cannot start libcurl: ", curl_easy_strerror(initialised)));
  }
  ASSIGN_OR_RETURN(TrustedRoots roots, LoadTrustedRoots(options.ca_file));
  return std::make_unique<CurlClient>(std::move(options), std::move(roots));
}

int64_t ClaimConnections() {
  rlimit files{};
  CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
  const rlimit raised{files.rlim_max, files.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &raised) == 0) files = raised;
  // A connection that is being made can have a socket for IPv4 and one for IPv6.
  return static_cast<int64_t>(files.rlim_cur / 3);
}

}  // namespace tidings
