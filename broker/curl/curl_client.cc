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
#include <thread>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "broker/curl/host_names.h"
#include "broker/curl/transfer.h"
#include "common/check.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using enum HttpOutcome::Kind;

constexpr auto kSweepInterval = 250ms;

// libcurl closes idle connections only when it makes a request.
constexpr auto kCloseAllAfter = 30s;

class CurlClient final : public HttpClient {
 public:
  CurlClient(CurlOptions options, TrustedRoots roots)
      : options_(std::move(options)), roots_(std::move(roots)) {
    CHECK(epoll_ >= 0 && wake_ >= 0);
    Watch(wake_, EPOLLIN);
    names_.emplace(options_.resolver, [this](const std::string& host, IpAddresses found) {
      Enqueue([this, host, found = std::move(found)] { OnFound(host, found); });
    });
    thread_ = std::thread([this] { Run(); });
  }

  ~CurlClient() override {
    Enqueue([this] { stopping_ = true; });
    thread_.join();
    names_.reset();
    for (const auto& [easy, transfer] : running_) curl_multi_remove_handle(multi_, easy);
    CloseMulti();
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
      for (int i = 0; i < count; ++i) {
        events[i].data.fd == wake_ ? RunQueue() : OnReady(events[i]);
      }
      if (Clock::now() >= curl_timer_) {
        curl_timer_ = Clock::time_point::max();
        Drive(CURL_SOCKET_TIMEOUT, 0);
      }
      FinishTransfers();
      if (Clock::now() >= next_sweep_) Sweep();
    }
  }

  int MillisecondsToWait() const {
    if (multi_ == nullptr) return -1;
    const auto left = std::min(curl_timer_, next_sweep_) - Clock::now();
    return std::max<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count(), 0);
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
    if (multi_ == nullptr) OpenMulti();
    last_busy_ = Clock::now();
    if (!transfer->ParseUrl()) {
      return transfer->Fail(kForbidden, "push_endpoint is not a valid http or https URL");
    }
    const std::string host = transfer->host_name();
    if (host.empty()) return Connect(std::move(transfer), std::vector<std::string>());
    if (const IpAddresses* known = names_->Find(host, last_busy_)) {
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
    CURL* easy = transfer->Prepare(*addresses, options_.guard, *roots_);
    running_[easy] = std::move(transfer);
    CHECK(curl_multi_add_handle(multi_, easy) == CURLM_OK);
  }

  void OnReady(const epoll_event& event) {
    Drive(event.data.fd, (event.events & (EPOLLIN | EPOLLHUP | EPOLLERR) ? CURL_CSELECT_IN : 0) |
                             (event.events & EPOLLOUT ? CURL_CSELECT_OUT : 0));
  }

  void Drive(curl_socket_t socket, int events) {
    int running = 0;
    curl_multi_socket_action(multi_, socket, events, &running);
  }

  void FinishTransfers() {
    if (multi_ == nullptr) return;
    int left = 0;
    while (const CURLMsg* message = curl_multi_info_read(multi_, &left)) {
      const CURLcode result = message->data.result;
      const auto finished = running_.extract(message->easy_handle);
      curl_multi_remove_handle(multi_, finished.key());
      finished.mapped()->Finish(result);
    }
  }

  void Sweep() {
    const Clock::time_point now = Clock::now();
    next_sweep_ = now + kSweepInterval;
    for (auto& [host, waiting] : unresolved_) {
      for (; !waiting.empty() && waiting.front()->connect_deadline() <= now; waiting.pop_front()) {
        waiting.front()->Fail(kUnreachable, absl::StrCat("the lookup of ", host, " timed out"));
      }
    }
    std::erase_if(unresolved_, [](const auto& entry) { return entry.second.empty(); });
    names_->Sweep(now);
    if (!running_.empty() || !unresolved_.empty()) last_busy_ = now;
    if (now - last_busy_ >= kCloseAllAfter) CloseMulti();
  }

  void OpenMulti() {
    multi_ = curl_multi_init();
    const auto set = [this](CURLMoption option, auto value) {
      CHECK(curl_multi_setopt(multi_, option, value) == CURLM_OK);
    };
    set(CURLMOPT_SOCKETFUNCTION, &OnSocket);
    set(CURLMOPT_SOCKETDATA, this);
    set(CURLMOPT_TIMERFUNCTION, &OnTimer);
    set(CURLMOPT_TIMERDATA, this);
    set(CURLMOPT_PIPELINING, long{CURLPIPE_NOTHING});
    set(CURLMOPT_MAXCONNECTS, static_cast<long>(options_.max_connections));
    set(CURLMOPT_MAX_TOTAL_CONNECTIONS, static_cast<long>(options_.max_connections));
  }

  void CloseMulti() {
    if (multi_ != nullptr) curl_multi_cleanup(std::exchange(multi_, nullptr));
    curl_timer_ = Clock::time_point::max();
  }

  void Watch(int socket, uint32_t events) const {
    epoll_event event{.events = events, .data = {.fd = socket}};
    // If neither works, the request times out.
    if (epoll_ctl(epoll_, EPOLL_CTL_ADD, socket, &event) != 0) {
      epoll_ctl(epoll_, EPOLL_CTL_MOD, socket, &event);
    }
  }

  static int OnSocket(CURL* /*easy*/, curl_socket_t socket, int what, void* self, void*) {
    const CurlClient& client = *static_cast<CurlClient*>(self);
    if (what == CURL_POLL_REMOVE) {
      epoll_ctl(client.epoll_, EPOLL_CTL_DEL, socket, nullptr);
    } else {
      client.Watch(socket, (what & CURL_POLL_IN ? uint32_t{EPOLLIN} : 0) |
                               (what & CURL_POLL_OUT ? uint32_t{EPOLLOUT} : 0));
    }
    return 0;
  }

  static int OnTimer(CURLM* /*multi*/, long milliseconds, void* self) {
    static_cast<CurlClient*>(self)->curl_timer_ =
        milliseconds < 0 ? Clock::time_point::max()
                         : Clock::now() + std::chrono::milliseconds(milliseconds);
    return 0;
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
  absl::flat_hash_map<CURL*, std::unique_ptr<Transfer>> running_;
  CURLM* multi_ = nullptr;  // Null while there is nothing to do.
  Clock::time_point curl_timer_ = Clock::time_point::max();
  Clock::time_point next_sweep_;
  Clock::time_point last_busy_;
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
