#include "e2e/bench/rest_driver.h"

#include <curl/curl.h>
#include <simdjson.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings::bench {
namespace {

constexpr int kPublishers = 8;
constexpr int kPullers = 3;

absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }

// One call at a time, on a connection that stays open.
class Connection {
 public:
  explicit Connection(std::string address) : address_(std::move(address)) {
    curl_easy_setopt(easy_, CURLOPT_PROXY, "");
    curl_easy_setopt(easy_, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy_, CURLOPT_TIMEOUT, 30L);
    curl_easy_setopt(easy_, CURLOPT_BUFFERSIZE, 256L << 10);
    curl_easy_setopt(easy_, CURLOPT_HTTPHEADER, headers_);
    curl_easy_setopt(easy_, CURLOPT_WRITEFUNCTION, &Append);
    curl_easy_setopt(easy_, CURLOPT_WRITEDATA, &response_);
  }
  Connection(const Connection&) = delete;
  ~Connection() {
    curl_easy_cleanup(easy_);
    curl_slist_free_all(headers_);
  }

  // The answer lasts until the next call.
  absl::StatusOr<simdjson::dom::element> Call(const char* method, absl::string_view path,
                                              const std::string& body) {
    response_.clear();
    curl_easy_setopt(easy_, CURLOPT_URL, absl::StrCat("http://", address_, "/v1/", path).c_str());
    curl_easy_setopt(easy_, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(easy_, CURLOPT_POSTFIELDSIZE, static_cast<long>(body.size()));
    curl_easy_setopt(easy_, CURLOPT_POSTFIELDS, body.data());
    const CURLcode result = curl_easy_perform(easy_);
    if (result != CURLE_OK) return absl::UnavailableError(curl_easy_strerror(result));
    long status = 0;
    curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &status);
    simdjson::dom::element answer;
    if (status == 200 && !json_.parse(response_).get(answer)) return answer;
    return absl::UnknownError(absl::StrCat(path, " gave ", status, " ", Quote(response_)));
  }

 private:
  static size_t Append(char* data, size_t, size_t size, void* response) {
    static_cast<std::string*>(response)->append(data, size);
    return size;
  }

  const std::string address_;
  CURL* const easy_ = curl_easy_init();
  curl_slist* const headers_ =
      curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/json"), "Expect:");
  std::string response_;
  simdjson::dom::parser json_;
};

class RestDriver final : public Driver {
 public:
  RestDriver(const Endpoints& endpoints, Ledger& ledger)
      : endpoints_(endpoints), ledger_(ledger), control_(endpoints.publisher) {}

  ~RestDriver() override {
    for (int i = 0; i < kPublishers; ++i) Publish(0, 0);
    for (std::jthread& thread : threads_) thread.request_stop();
    control_.Call("DELETE", kSubscription, "").IgnoreError();  // That ends the waiting pulls.
    threads_.clear();
  }

  absl::Status Start() {
    RETURN_IF_ERROR(CreatePlainSubscription(endpoints_));
    for (int i = 0; i < kPublishers; ++i) Repeat(endpoints_.publisher, &RestDriver::PublishNext);
    for (int i = 0; i < kPullers; ++i) Repeat(endpoints_.subscriber, &RestDriver::PullAndAck);
    return absl::OkStatus();
  }

  void Publish(uint64_t first, size_t count) override {
    const std::lock_guard lock(mutex_);
    batches_.push_back({first, count});
    has_batch_.notify_one();
  }

 private:
  struct Batch {
    uint64_t first;
    size_t count;  // 0 ends a publisher.
  };

  void Repeat(const std::string& address, absl::Status (RestDriver::*step)(Connection&)) {
    threads_.emplace_back([this, address, step](const std::stop_token& stop) {
      Connection connection(address);
      absl::Status status;
      while (status.ok() && !stop.stop_requested()) status = (this->*step)(connection);
      ledger_.Fail(status);
    });
  }

  Batch NextBatch() {
    std::unique_lock lock(mutex_);
    has_batch_.wait(lock, [this] { return !batches_.empty(); });
    const Batch batch = batches_.front();
    batches_.pop_front();
    return batch;
  }

  absl::Status PublishNext(Connection& connection) {
    const auto [first, count] = NextBatch();
    if (count == 0) return absl::CancelledError("the run is over");
    std::string body = R"({"messages":[)";
    std::string data;
    for (size_t i = 0; i < count; ++i) {
      ledger_.payloads().Fill(first + i, data);
      absl::StrAppend(&body, i == 0 ? "" : ",", R"({"data":")", absl::Base64Escape(data), R"("})");
    }
    body += "]}";
    ASSIGN_OR_RETURN(const auto answer,
                     connection.Call("POST", absl::StrCat(kTopic, ":publish"), body));
    simdjson::dom::array ids;
    if (answer["messageIds"].get(ids) || ids.size() != count) {
      return absl::InternalError("a publish did not get an id for each message");
    }
    ledger_.Confirmed(first, count);
    return absl::OkStatus();
  }

  absl::Status PullAndAck(Connection& connection) {
    ASSIGN_OR_RETURN(
        const auto answer,
        connection.Call("POST", absl::StrCat(kSubscription, ":pull"), R"({"maxMessages":1000})"));
    simdjson::dom::array messages;
    if (answer["receivedMessages"].get(messages)) return absl::OkStatus();
    std::string body = R"({"ackIds":[)";
    std::vector<uint64_t> sequences;
    std::string data;
    for (const simdjson::dom::element received : messages) {
      std::string_view ack_id;
      std::string_view base64;
      if (received["ackId"].get(ack_id) || received["message"]["data"].get(base64) ||
          !absl::Base64Unescape(ToAbsl(base64), &data)) {
        return absl::InternalError("a pulled message lacks its ackId or its data");
      }
      absl::StrAppend(&body, sequences.empty() ? "\"" : ",\"", ToAbsl(ack_id), "\"");
      sequences.push_back(ledger_.Delivered(data));
    }
    body += "]}";
    RETURN_IF_ERROR(
        connection.Call("POST", absl::StrCat(kSubscription, ":acknowledge"), body).status());
    ledger_.Acked(sequences);
    return absl::OkStatus();
  }

  const Endpoints endpoints_;
  Ledger& ledger_;
  Connection control_;

  std::mutex mutex_;  // Guards the batches.
  std::condition_variable has_batch_;
  std::deque<Batch> batches_;

  std::vector<std::jthread> threads_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Driver>> StartRestDriver(const Endpoints& endpoints,
                                                        Ledger& ledger) {
  auto driver = std::make_unique<RestDriver>(endpoints, ledger);
  RETURN_IF_ERROR(driver->Start());
  return driver;
}

}  // namespace tidings::bench
