#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "cli/command_line/parser.h"
#include "cli/commands/commands.h"
#include "cli/terminal/console.h"
#include "cli/terminal/interrupts.h"

namespace tidings::cli {
namespace {

// A connection must not take the number of a closed stream, and be written to in its place. Each is
// opened in the wrong direction, so that using it still fails.
void OccupyClosedStreams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

absl::Status Run(const std::vector<std::string>& words) {
  if (words.size() > 1 && words[0] == kCompleteWord) {
    return Print(AnswerCompletion({words.begin() + 1, words.end()}));
  }
  const absl::StatusOr<Invocation> invocation = ParseCommandLine(AllCommands(), words);
  if (!invocation.ok()) return invocation.status();
  const Command* command = invocation->command;
  if (command == nullptr) return Print(invocation->text);
  return command->run(invocation->arguments, WatchForInterrupts(command->streams));
}

}  // namespace
}  // namespace tidings::cli

int main(int argc, char** argv) {
  namespace cli = tidings::cli;
  cli::OccupyClosedStreams();
  setenv("GRPC_VERBOSITY", "NONE", /*overwrite=*/0);
  const absl::Status status = cli::Run({argv + 1, argv + argc});
  if (status.ok()) return 0;
  if (absl::IsCancelled(status)) return cli::InterruptedExitCode();
  cli::Note(status.message());
  return cli::ExitCodeOf(status);
}
