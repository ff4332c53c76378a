#include "cli/command_line/completer.h"

#include <algorithm>

#include "absl/strings/match.h"

namespace tidings::cli {
namespace {

const Flag* FindFlag(const std::vector<Flag>& flags, const std::string& word) {
  const auto found = std::ranges::find_if(flags, [&](const Flag& flag) {
    return word == "--" + flag.name || word == std::string{'-', flag.letter} ||
           (word == "--project" && flag.name == "namespace");
  });
  return found == flags.end() ? nullptr : &*found;
}

const Operand* NextOperand(const Command& command, size_t given) {
  if (given < command.operands.size()) return &command.operands[given];
  return !command.operands.empty() && command.operands.back().repeats ? &command.operands.back()
                                                                      : nullptr;
}

}  // namespace

Completion Complete(const std::vector<Command>& commands, const std::vector<std::string>& words) {
  Completion completion;
  Arguments& so_far = completion.so_far;
  std::vector<Flag> flags = CommonFlags();
  for (const Flag& flag : flags) so_far.defaults[flag.name] = flag.default_value;
  const Command* command = nullptr;
  const Flag* awaiting_value = nullptr;

  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const std::string& word = words[i];
    if (awaiting_value != nullptr) {
      so_far.given[awaiting_value->name].push_back(word);
      awaiting_value = nullptr;
    } else if (absl::StartsWith(word, "-")) {
      const size_t equals = word.find('=');
      const Flag* flag = FindFlag(flags, word.substr(0, equals));
      if (flag == nullptr || flag->takes == Takes::kNothing) continue;
      if (equals == std::string::npos) {
        awaiting_value = flag;
      } else {
        so_far.given[flag->name].push_back(word.substr(equals + 1));
      }
    } else if (command != nullptr) {
      so_far.operands.push_back(word);
    } else if (word != "help") {
      const auto found = std::ranges::find(commands, word, &Command::name);
      if (found == commands.end()) return completion;
      command = &*found;
      flags.insert(flags.begin(), command->flags.begin(), command->flags.end());
    }
  }

  const auto offer = [&](const std::string& word, const std::string& help) {
    if (absl::StartsWith(word, words.back())) completion.candidates.push_back({word, help});
  };
  const auto offer_values = [&](const auto& flag_or_operand) {
    completion.takes = flag_or_operand.takes;
    for (const std::string& choice : flag_or_operand.choices) offer(choice, "");
  };
  if (awaiting_value != nullptr) {
    offer_values(*awaiting_value);
  } else if (absl::StartsWith(words.back(), "-")) {
    for (const Flag& flag : flags) offer("--" + flag.name, flag.help);
    offer("--help", "Print help");
  } else if (command == nullptr) {
    for (const Command& each : commands) offer(each.name, each.summary);
  } else if (const Operand* operand = NextOperand(*command, so_far.operands.size())) {
    offer_values(*operand);
  }
  return completion;
}

}  // namespace tidings::cli
