#include "cli/terminal/interrupts.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "common/check.h"

namespace tidings::cli {
namespace {

constexpr int kGraceMs = 5000;

// `timeout` and some shells signal both a process and its group, which is not a second request.
constexpr std::chrono::milliseconds kEcho{200};

std::atomic<int> cause = SIGPIPE;

int OpenSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  const bool under_nohup = std::signal(SIGHUP, SIG_DFL) == SIG_IGN;
  if (under_nohup) {
    std::signal(SIGHUP, SIG_IGN);
  } else {
    sigaddset(&signals, SIGHUP);
  }
  std::signal(SIGPIPE, SIG_IGN);
  CHECK(pthread_sigmask(SIG_BLOCK, &signals, nullptr) == 0);
  const int fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
  CHECK(fd >= 0);
  return fd;
}

void TakeSignals(int signals) {
  for (signalfd_siginfo info; read(signals, &info, sizeof info) > 0;) {
    if (cause == SIGPIPE) cause = static_cast<int>(info.ssi_signo);
  }
}

void Watch(int signals, bool when_output_closes, std::stop_source stop) {
  // With no events asked for, only an error or a hang-up is reported.
  pollfd sources[] = {{signals, POLLIN, 0}, {STDOUT_FILENO, 0, 0}};
  while (poll(sources, when_output_closes ? 2 : 1, -1) <= 0) continue;
  TakeSignals(signals);
  stop.request_stop();

  std::this_thread::sleep_for(kEcho);
  TakeSignals(signals);
  poll(sources, 1, kGraceMs);
  _exit(InterruptedExitCode());
}

}  // namespace

std::stop_token WatchForInterrupts(bool when_output_closes) {
  const std::stop_source stop;
  std::thread(Watch, OpenSignals(), when_output_closes, stop).detach();
  return stop.get_token();
}

int InterruptedExitCode() { return 128 + cause; }

}  // namespace tidings::cli
