#pragma once

#include <string>
#include <vector>

#include "cli/command_line/command.h"

namespace tidings::cli {

// In the order of the help.
const std::vector<Command>& AllCommands();

Command ApplyCommand();
Command DeleteCommand();
Command GetCommand();
Command PublishCommand();
Command PullCommand();
Command TailCommand();
Command PeekCommand();
Command SeekCommand();
Command RedriveCommand();
Command StatusCommand();
Command TopCommand();
Command CompletionCommand();

// The scripts of `tidings completion` run `tidings __complete WORD...`, and read this answer: a
// candidate on each line, perhaps with a tab and its help, or the one line ":files".
inline constexpr char kCompleteWord[] = "__complete";
std::string AnswerCompletion(const std::vector<std::string>& words);

}  // namespace tidings::cli
