#include "e2e/bench/cli_driver.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <thread>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/check.h"
#include "common/status_macros.h"

namespace tidings::bench {
namespace {

// A child process whose output lines go to a callback, on a thread of their own.
class PipedProcess {
 public:
  PipedProcess(std::vector<std::string> command, Ledger& ledger,
               std::function<void(absl::string_view)> on_line) {
    int input[2];
    int output[2];
    CHECK(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0);
    std::vector<char*> argv(command.size() + 1);
    for (size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();
    pid_ = fork();
    CHECK(pid_ >= 0);
    if (pid_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      dup2(input[0], STDIN_FILENO);
      dup2(output[1], STDOUT_FILENO);
      dup2(errors_, STDERR_FILENO);
      execv(argv[0], argv.data());
      _exit(EXIT_FAILURE);
    }
    close(input[0]);
    close(output[1]);
    input_ = fdopen(input[1], "w");
    reader_ = std::thread([this, &ledger, on_line = std::move(on_line), name = command[1],
                           lines = fdopen(output[0], "r")] {
      char* line = nullptr;
      size_t capacity = 0;
      for (ssize_t size = 0; (size = getline(&line, &capacity, lines)) > 0;) {
        on_line({line, static_cast<size_t>(size - 1)});
      }
      std::free(line);
      std::fclose(lines);
      ledger.Fail(absl::UnavailableError(absl::StrCat("tidings ", name, " ended:\n", Errors())));
    });
  }
  PipedProcess(const PipedProcess&) = delete;

  ~PipedProcess() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
    reader_.join();
    std::fclose(input_);
    close(errors_);
  }

  // A failure shows as the end of its output.
  void Write(const std::string& text) {
    std::fwrite(text.data(), 1, text.size(), input_);
    std::fflush(input_);
  }

 private:
  std::string Errors() const {
    std::string text(1 << 16, '\0');
    text.resize(std::max<ssize_t>(pread(errors_, text.data(), text.size(), 0), 0));
    return text;
  }

  // Its reports of progress would land in the table.
  const int errors_ = memfd_create("errors", MFD_CLOEXEC);
  pid_t pid_;
  FILE* input_;
  std::thread reader_;
};

class CliDriver final : public Driver {
 public:
  CliDriver(const std::string& program, const Endpoints& endpoints, Ledger& ledger)
      : ledger_(ledger),
        // It prints the ids in the order of the lines.
        publish_({program, "publish", kTopic, "--print-ids", "--endpoint", endpoints.publisher},
                 ledger,
                 [&ledger, next = uint64_t{0}](absl::string_view) mutable {
                   ledger.Confirmed(next++, 1);
                 }),
        pull_({program, "pull", kSubscription, "--follow", "--endpoint", endpoints.subscriber},
              ledger, [&ledger, data = std::string()](absl::string_view line) mutable {
                ledger.Acked({ledger.Delivered(absl::Base64Unescape(line, &data) ? data : line)});
              }) {}

  void Publish(uint64_t first, size_t count) override {
    std::string lines;
    std::string data;
    for (size_t i = 0; i < count; ++i) {
      ledger_.payloads().Fill(first + i, data);
      absl::StrAppend(&lines, absl::Base64Escape(data), "\n");
    }
    publish_.Write(lines);
  }

 private:
  Ledger& ledger_;
  PipedProcess publish_;
  PipedProcess pull_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Driver>> StartCliDriver(const std::string& program,
                                                       const Endpoints& endpoints, Ledger& ledger) {
  std::signal(SIGPIPE, SIG_IGN);
  RETURN_IF_ERROR(CreatePlainSubscription(endpoints));
  return std::make_unique<CliDriver>(program, endpoints, ledger);
}

}  // namespace tidings::bench
