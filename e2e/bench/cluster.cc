#include "e2e/bench/cluster.h"

#include <grpcpp/grpcpp.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/status_macros.h"
#include "e2e/bench/pubsub_driver.h"
#include "tidings/v1/admin.grpc.pb.h"

namespace tidings::bench {
namespace {

constexpr int kFirstPeerPort = 7000;
constexpr std::chrono::seconds kSettleTimeout(60);
constexpr std::chrono::milliseconds kPollInterval(10);

// Peers' ports have to be known before they start. A loopback address made from the process id
// keeps two benchmarks from wanting the same ones.
std::string PeerList(int size) {
  const pid_t pid = getpid();
  std::vector<std::string> peers;
  peers.reserve(size);
  for (int node = 0; node < size; ++node) {
    peers.push_back(absl::StrFormat("127.%d.%d.%d:%d", 1 + (pid >> 16), (pid >> 8) & 255, pid & 255,
                                    kFirstPeerPort + node));
  }
  return absl::StrJoin(peers, ",");
}

absl::Status AwaitSettled(const std::string& address, int size) {
  const auto admin = v1::Admin::NewStub(Connect(address));
  const auto deadline = std::chrono::system_clock::now() + kSettleTimeout;
  while (std::chrono::system_clock::now() < deadline) {
    grpc::ClientContext context;
    context.set_deadline(deadline);
    v1::Cluster cluster;
    if (admin->GetCluster(&context, {}, &cluster).ok() && cluster.settled() &&
        std::ranges::count_if(cluster.brokers(), &v1::Cluster::Broker::ready) == size) {
      return absl::OkStatus();
    }
    std::this_thread::sleep_for(kPollInterval);
  }
  return absl::DeadlineExceededError("the brokers did not form a settled cluster");
}

}  // namespace

absl::Status Cluster::Start(const std::filesystem::path& program, int size,
                            const std::filesystem::path& parent) {
  for (int node = 0; node < size; ++node) {
    std::vector<std::string> command{std::filesystem::absolute(program), "--listen", "127.0.0.1:0",
                                     "--metrics-listen", "127.0.0.1:0"};
    if (size > 1) {
      command.insert(command.end(), {"--node-id", absl::StrCat(node), "--zone",
                                     absl::StrCat("zone-", node), "--peers", PeerList(size)});
    }
    ASSIGN_OR_RETURN(std::unique_ptr<ServerProcess> process,
                     ServerProcess::Start(std::move(command), parent));
    processes_.push_back(std::move(process));
    ASSIGN_OR_RETURN(std::string address, processes_.back()->AwaitOutput(
                                              R"re("message":"serving".*"listen":"([^"]+)")re"));
    addresses_.push_back(std::move(address));
  }
  for (const std::string& address : addresses_) RETURN_IF_ERROR(AwaitSettled(address, size));
  return absl::OkStatus();
}

}  // namespace tidings::bench
