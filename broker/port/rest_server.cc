#include "broker/port/rest_server.h"

#include <pthread.h>
#include <unistd.h>

// Boost 1.74's Asio uses std::exchange without including it.
// clang-format off
#include <utility>
// clang-format on

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <optional>
#include <thread>
#include <vector>

#include "absl/time/clock.h"
#include "broker/port/byte_budget.h"
#include "broker/rest/request_parser.h"
#include "broker/rest/response_head.h"
#include "broker/rest/transcoder.h"

namespace tidings {
namespace {

namespace asio = boost::asio;
using Clock = std::chrono::steady_clock;
using Error = boost::system::error_code;
using Strand = asio::strand<asio::io_context::executor_type>;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Strand>;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Strand>;

constexpr size_t kReadBytes = 64 << 10;
constexpr int kTicksPerLag = 6;

absl::Status Overloaded(absl::string_view what) {
  return absl::UnavailableError(absl::StrCat("the broker has too many ", what, "; try again"));
}

absl::Status OutOfBuffers() { return Overloaded("large REST requests and responses in hand"); }

// What all connections share.
struct Shared {
  const Handlers& handlers;
  OpenCalls& calls;
  const RestLimits limits;
  ByteBudget budget{limits.buffered_bytes};
  std::atomic<int> connections = 0;
};

// Reads a request, makes its call, writes the response, and starts again. Its pending operations
// own it. All runs on its strand, except for the methods of Call.
class Connection final : public Call, public std::enable_shared_from_this<Connection> {
 public:
  Connection(Shared& shared, Socket socket)
      : shared_(shared), socket_(std::move(socket)), timer_(socket_.get_executor()) {
    ++shared_.connections;
  }

  ~Connection() override { --shared_.connections; }

  void Start(absl::string_view first_bytes, bool is_welcome) {
    parser_->Add(first_bytes);
    Post([this, is_welcome] {
      Enter(State::kReading, shared_.limits.lag);
      Tick();
      is_welcome ? Read() : Refuse(Overloaded("REST connections"));
    });
  }

  absl::Duration TimeLeft() const override { return call_deadline_ - absl::Now(); }

  bool IsCancelled() const override { return input_ended_; }

  // A shard's loop may be the caller, so the JSON is left to the strand.
  void Finish(absl::StatusOr<std::string> response) override {
    const std::shared_ptr<Connection> self = std::move(until_finished_);
    if (response.ok() && !held_.Resize(response->size())) response = OutOfBuffers();
    Post([this, response = std::move(response)] { Respond(ToHttpResponse(format_, response)); });
  }

 private:
  enum class State {
    kIdle,
    kReading,
    kCalling,
    kWriting,
    // Closing a socket with unread input resets it, and the client could lose the last response.
    kLingering,
  };

  void Post(auto task) {
    asio::post(socket_.get_executor(),
               [self = shared_from_this(), task = std::move(task)] { task(); });
  }

  // Calls `then` once the socket is ready, unless `waiting` says that this is arranged already.
  void Await(Socket::wait_type event, bool& waiting, void (Connection::*then)()) {
    if (!socket_.is_open() || std::exchange(waiting, true)) return;
    socket_.async_wait(event, [self = shared_from_this(), &waiting, then](const Error&) {
      waiting = false;
      if (self->socket_.is_open()) std::invoke(then, self);
    });
  }

  void Enter(State state, Clock::duration time_allowed) {
    state_ = state;
    deadline_ = Clock::now() + time_allowed;
  }

  void NoteProgress(size_t bytes) {
    const std::chrono::microseconds earned(bytes * 1'000'000 /
                                           shared_.limits.slowest_bytes_per_second);
    deadline_ = std::min(deadline_ + earned, Clock::now() + shared_.limits.lag);
  }

  void Tick() {
    timer_.expires_after(shared_.limits.lag / kTicksPerLag);
    timer_.async_wait([self = shared_from_this()](const Error&) {
      if (self->socket_.is_open()) self->CheckDeadline();
      if (self->socket_.is_open()) self->Tick();
    });
  }

  void CheckDeadline() {
    // The kernel reports room only once there is much of it, which hides a slow client's progress.
    if (state_ == State::kWriting) Write();
    if (state_ == State::kCalling || Clock::now() < deadline_) return;
    if (state_ != State::kReading) return Close();
    Refuse(absl::DeadlineExceededError("the request arrived too slowly; send it again"));
  }

  bool AwaitsRequest() const { return state_ == State::kIdle || state_ == State::kReading; }

  // It reads during a call too, to learn when the client hangs up.
  bool WantsInput() const { return !input_ended_ && (!parser_ || parser_->has_room()); }

  void AwaitInput() {
    if (WantsInput()) Await(Socket::wait_read, awaiting_input_, &Connection::Read);
  }

  void Read() {
    std::array<char, kReadBytes> bytes;
    size_t count = bytes.size();
    while (count == bytes.size() && WantsInput()) {
      Error error;
      count = socket_.read_some(asio::buffer(bytes), error);
      // A client that has shut only its own side can still be answered.
      if (error && error != asio::error::would_block) input_ended_ = true;
      if (parser_) parser_->Add({bytes.data(), count});
      if (state_ == State::kReading) NoteProgress(count);
      if (!AwaitsRequest()) break;
      Parse();
    }
    if (state_ == State::kLingering && input_ended_) return Close();
    AwaitInput();
  }

  void Parse() {
    if (const absl::Status status = parser_->Parse(); !status.ok()) return Refuse(status);
    if (!held_.Resize(parser_->held_bytes())) return Refuse(OutOfBuffers());
    if (parser_->is_complete()) return MakeCall();
    if (input_ended_) return Close();
    if (state_ == State::kIdle && parser_->has_begun()) Enter(State::kReading, shared_.limits.lag);
    if (parser_->awaits_continue() && !std::exchange(has_said_continue_, true)) {
      Error error;
      const auto text = asio::buffer(kContinue.data(), kContinue.size());
      if (socket_.write_some(text, error) < text.size()) Close();
    }
  }

  void MakeCall() {
    state_ = State::kCalling;
    has_said_continue_ = false;
    keep_alive_ = parser_->keeps_alive();
    const HttpRequest request = parser_->Take();
    head_only_ = request.method == "HEAD";
    ticket_ = shared_.calls.Enter();
    if (!ticket_) return Refuse(OpenCalls::Refusal());
    const absl::StatusOr<RestCall> call = ToRestCall(request, shared_.handlers);
    if (!call.ok()) return Respond(ErrorResponse(call.status()));
    // The call may keep its request, which can be a thousand times as large as a compressed body.
    if (!held_.Resize(std::max(request.body.size(), call->request.size())))
      return Refuse(OutOfBuffers());
    format_ = call->format;
    call_deadline_ = absl::Now() + call->timeout;
    until_finished_ = shared_from_this();
    const absl::Status status = call->method->second(call->request, *this);
    if (!status.ok()) Finish(status);
  }

  // Answers, and reads no further request.
  void Refuse(const absl::Status& status) {
    parser_.reset();
    keep_alive_ = false;
    Respond(ErrorResponse(status));
    AwaitInput();
  }

  void Respond(HttpResponse response) {
    if (!held_.Resize(response.json.size())) {
      held_.Release();
      response = ErrorResponse(OutOfBuffers());
    }
    head_ = ResponseHead(response, keep_alive_);
    if (!std::exchange(head_only_, false)) body_ = std::move(response.json);
    written_ = 0;
    Enter(State::kWriting, shared_.limits.lag);
    Write();
  }

  void Write() {
    if (state_ != State::kWriting) return;
    Error error;
    const std::array rest{asio::buffer(head_) + written_,
                          asio::buffer(body_) + (written_ - std::min(written_, head_.size()))};
    const size_t count = socket_.write_some(rest, error);
    if (error && error != asio::error::would_block) return Close();
    NoteProgress(count);
    written_ += count;
    if (written_ == head_.size() + body_.size()) return OnWritten();
    Await(Socket::wait_write, awaiting_room_, &Connection::Write);
  }

  void OnWritten() {
    std::string().swap(body_);
    held_.Release();
    ticket_.reset();
    if (!keep_alive_) return Linger();
    Enter(State::kIdle, shared_.limits.idle);
    if (!parser_->has_begun() && !input_ended_) return AwaitInput();
    // Posted, or a pipeline of requests that are answered at once would fill the stack.
    Post([this] {
      if (socket_.is_open() && AwaitsRequest()) Parse();
      AwaitInput();
    });
  }

  void Linger() {
    parser_.reset();
    Error error;
    socket_.shutdown(Socket::shutdown_send, error);
    if (error || input_ended_) return Close();
    Enter(State::kLingering, shared_.limits.lag);
    AwaitInput();
  }

  void Close() {
    input_ended_ = true;
    Error ignored;
    socket_.close(ignored);
    timer_.cancel();
  }

  Shared& shared_;
  Socket socket_;
  Timer timer_;
  State state_ = State::kIdle;
  Clock::time_point deadline_;
  ByteBudget::Share held_{shared_.budget};  // During a call only Finish touches it.

  std::optional<RequestParser> parser_{std::in_place};  // Without it, input is thrown away.
  bool awaiting_input_ = false;
  std::atomic<bool> input_ended_ = false;
  bool has_said_continue_ = false;

  OpenCalls::Ticket ticket_;  // Until the response is written.
  std::shared_ptr<Connection> until_finished_;
  absl::Time call_deadline_;
  ResponseFormat format_;
  bool keep_alive_ = false;
  bool head_only_ = false;

  std::string head_;
  std::string body_;
  size_t written_ = 0;
  bool awaiting_room_ = false;
};

class AsioRestServer final : public RestServer {
 public:
  AsioRestServer(const Handlers& handlers, OpenCalls& calls, const RestLimits& limits)
      : shared_{handlers, calls, limits} {
    // At least two, so that one large body holds up no other client.
    const unsigned count = std::clamp(std::thread::hardware_concurrency() / 2, 2U, 8U);
    for (unsigned i = 0; i < count; ++i) {
      pthread_setname_np(threads_.emplace_back([this] { loop_.run(); }).native_handle(), "rest");
    }
  }

  ~AsioRestServer() override {
    loop_.stop();
    for (std::thread& thread : threads_) thread.join();
  }

  void Serve(int descriptor, absl::string_view first_bytes) override {
    Socket socket(asio::make_strand(loop_));
    Error error;
    // Asio makes no use of the address family.
    if (socket.assign(asio::ip::tcp::v4(), descriptor, error)) {
      close(descriptor);
      return;
    }
    // Those that are told why they are refused take up a descriptor too.
    const int others = shared_.connections;
    if (socket.non_blocking(true, error) || others >= 2 * shared_.limits.connections) return;
    std::make_shared<Connection>(shared_, std::move(socket))
        ->Start(first_bytes, /*is_welcome=*/others < shared_.limits.connections);
  }

 private:
  Shared shared_;
  asio::io_context loop_;
  asio::executor_work_guard<asio::io_context::executor_type> work_{loop_.get_executor()};
  std::vector<std::thread> threads_;
};

}  // namespace

std::unique_ptr<RestServer> RestServer::Start(const Handlers& handlers, OpenCalls& calls,
                                              const RestLimits& limits) {
  return std::make_unique<AsioRestServer>(handlers, calls, limits);
}

}  // namespace tidings
