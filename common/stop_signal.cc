#include "common/stop_signal.h"

#include <csignal>

#include "common/check.h"

namespace tidings {
namespace {

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

}  // namespace

void BlockStopSignals() {
  const sigset_t signals = StopSignals();
  CHECK(pthread_sigmask(SIG_BLOCK, &signals, nullptr) == 0);
  CHECK(std::signal(SIGPIPE, SIG_IGN) != SIG_ERR);
}

void WaitForStopSignal() {
  const sigset_t signals = StopSignals();
  int received = 0;
  CHECK(sigwait(&signals, &received) == 0);
}

}  // namespace tidings
