#pragma once

#include <string>
#include <vector>

#include "cli/command_line/command.h"

namespace tidings::cli {

struct Candidate {
  std::string word;
  std::string help = {};
};

// What may stand in the place of a word that is being typed.
struct Completion {
  std::vector<Candidate> candidates;
  // Where only the broker or the file system knows them, what they are.
  Takes takes = Takes::kNothing;
  Arguments so_far;  // With values that have not been checked.
};

// `words` lacks the program's name, and ends with the unfinished word, which may be empty.
Completion Complete(const std::vector<Command>& commands, const std::vector<std::string>& words);

}  // namespace tidings::cli
