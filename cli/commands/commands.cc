#include "cli/commands/commands.h"

namespace tidings::cli {

const std::vector<Command>& AllCommands() {
  static const std::vector<Command> kCommands = {
      ApplyCommand(),   DeleteCommand(), GetCommand(),  PublishCommand(),
      PullCommand(),    TailCommand(),   PeekCommand(), SeekCommand(),
      RedriveCommand(), StatusCommand(), TopCommand(),  CompletionCommand()};
  return kCommands;
}

}  // namespace tidings::cli
