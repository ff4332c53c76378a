#include "broker/tcp/name_lookup.h"

#include <pthread.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <mutex>
#include <thread>

#include "absl/strings/str_cat.h"

namespace tidings {

IpAddresses ResolveWithSystem(const std::string& host) {
  using boost::asio::ip::tcp;
  try {
    boost::asio::io_context context;
    std::vector<std::string> found;
    for (const auto& entry :
         tcp::resolver(context).resolve(host, "0", tcp::resolver::numeric_service)) {
      found.push_back(entry.endpoint().address().to_string());
    }
    return found;
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(error.what());
  }
}

struct NameLookup::Shared {
  std::mutex mutex;  // Guards all below.
  std::function<void(IpAddresses)> done;

  void Finish(IpAddresses found) {
    std::lock_guard lock(mutex);
    if (done) done(std::move(found));
  }
};

NameLookup::NameLookup(Resolver resolver, std::string host, std::function<void(IpAddresses)> done)
    : shared_(std::make_shared<Shared>()) {
  shared_->done = std::move(done);
  try {
    std::thread([shared = shared_, resolver = std::move(resolver), host = std::move(host)] {
      pthread_setname_np(pthread_self(), "peer-lookup");
      shared->Finish(resolver(host));
    }).detach();
  } catch (const std::system_error& error) {
    shared_->Finish(absl::UnavailableError(absl::StrCat("cannot start a thread: ", error.what())));
  }
}

NameLookup::~NameLookup() {
  std::lock_guard lock(shared_->mutex);
  shared_->done = nullptr;
}

}  // namespace tidings
