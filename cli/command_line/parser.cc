#include "cli/command_line/parser.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "common/version.h"
#include "operator/manifest/nearest_name.h"

namespace tidings::cli {
namespace {

constexpr char kDescription[] =
    "Manages a Tidings broker's topics and subscriptions, and sends and reads messages.";

constexpr char kFooter[] = R"(A name is ID, PROJECT/ID or projects/PROJECT/topics/ID.

Examples:
  tidings apply -f examples/
  tidings publish shop/orders 'one teapot'
  tidings pull shop/billing
  tidings top
  tidings publish --help

Exit codes: 0 done, 1 failed, 2 bad arguments or input, 3 no broker answers, 4 not found,
128+N stopped by signal N.)";

std::string Usage(const Command& command) {
  std::string usage = absl::StrCat("tidings ", command.name, " [OPTIONS]");
  for (const Operand& operand : command.operands) {
    const std::string name = absl::StrCat(operand.name, operand.repeats ? "..." : "");
    absl::StrAppend(&usage, " ", operand.optional ? absl::StrCat("[", name, "]") : name);
  }
  return usage;
}

// CLI11 splits an operand such as [1,2] in two, and a message must stay as it was typed. So it is
// told of no operands, hands them over as extras, and needs its usage line written for it.
class HelpFormatter final : public CLI::Formatter {
 public:
  explicit HelpFormatter(std::string usage) : usage_(std::move(usage)) { column_width(32); }

  std::string make_usage(const CLI::App*, std::string) const override {
    return absl::StrCat("\nUsage: ", usage_, "\n");
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_name().empty() ? "" : " " + option->get_type_name();
  }

 private:
  const std::string usage_;
};

std::string Help(const Flag& flag) {
  std::string help = flag.help;
  if (!flag.choices.empty()) absl::StrAppend(&help, ": ", absl::StrJoin(flag.choices, ", "));
  if (!flag.default_value.empty()) absl::StrAppend(&help, " [", flag.default_value, "]");
  return help;
}

void AddFlags(const std::vector<Flag>& flags, CLI::App& app) {
  for (const Flag& flag : flags) {
    std::string names = "--" + flag.name;
    if (flag.letter != 0) names += {',', '-', flag.letter};
    if (flag.name == "namespace") names += ",--project";
    const std::string help = Help(flag);
    CLI::Option* option =
        flag.takes == Takes::kNothing
            ? app.add_flag(names, help)->disable_flag_override()
            : app.add_option(names, CLI::callback_t(), help)->type_name(flag.value_name);
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    for (const std::string& other : flag.excludes) option->excludes("--" + other);
  }
}

void AddCommand(const Command& command, CLI::App& root) {
  CLI::App& app = *root.add_subcommand(command.name, command.summary)->group("Commands");
  app.formatter(std::make_shared<HelpFormatter>(Usage(command)));
  app.footer(absl::StrCat(command.details, command.details.empty() ? "" : "\n\n", "Examples:\n  ",
                          absl::StrJoin(command.examples, "\n  ")));
  AddFlags(command.flags, app);
  AddFlags(CommonFlags(), app);
}

absl::Status TakeFlags(const std::vector<Flag>& flags, const CLI::App& app, Arguments& arguments) {
  for (const Flag& flag : flags) {
    arguments.defaults[flag.name] = flag.default_value;
    for (const std::string& value : app.get_option("--" + flag.name)->results()) {
      RETURN_IF_ERROR(CheckFlagValue(flag, value));
      arguments.given[flag.name].push_back(value);
    }
  }
  return absl::OkStatus();
}

absl::Status RefuseUnknownFlags(const CLI::App& app) {
  for (const std::string& word : app.remaining()) {
    if (word == "-") {
      return absl::InvalidArgumentError(
          "a lone - is not standard input; leave it out to publish lines, write -f - for a whole "
          "file, or put -- before it to mean a dash");
    }
    if (word.size() < 2 || word[0] != '-' || absl::ascii_isdigit(word[1])) continue;
    std::vector<std::string> known;
    for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
    const std::string name = word.substr(0, word.find('='));
    return absl::InvalidArgumentError(
        absl::StrCat("unknown option ", Quote(name), "; ", SuggestName(name, known)));
  }
  return absl::OkStatus();
}

absl::Status CheckOperands(const Command& command, const std::vector<std::string>& operands) {
  const std::vector<Operand>& wanted = command.operands;
  const auto refuse = [&](const std::string& problem) {
    return absl::InvalidArgumentError(absl::StrCat(problem, "; usage: ", Usage(command)));
  };
  if (operands.size() < wanted.size() && !wanted[operands.size()].optional) {
    return refuse(wanted[operands.size()].name + " is missing");
  }
  if (operands.size() > wanted.size() && (wanted.empty() || !wanted.back().repeats)) {
    return refuse("unexpected argument " + Quote(operands[wanted.size()]));
  }
  return absl::OkStatus();
}

std::set<std::string> OptionsWithValues(const std::vector<Command>& commands) {
  std::set<std::string> names = {"--project"};
  const auto add = [&](const std::vector<Flag>& flags) {
    for (const Flag& flag : flags) {
      if (flag.takes == Takes::kNothing) continue;
      names.insert("--" + flag.name);
      if (flag.letter != 0) names.insert(std::string{'-', flag.letter});
    }
  };
  add(CommonFlags());
  for (const Command& command : commands) add(command.flags);
  return names;
}

// kubectl reads -n=shop as the value shop, and CLI11 as =shop.
void SplitAtEquals(const std::set<std::string>& options, std::vector<std::string>& words) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i].find('=') == 2 && options.contains(words[i].substr(0, 2))) {
      words.insert(words.begin() + i + 1, words[i].substr(3));
      words[i].resize(2);
    }
    if (options.contains(words[i])) ++i;  // Its value stays as it is.
  }
}

absl::StatusOr<Invocation> Interpret(const std::vector<Command>& commands, const CLI::App& root,
                                     const std::vector<std::string>& literal_operands) {
  RETURN_IF_ERROR(RefuseUnknownFlags(root));
  if (const std::vector<std::string> stray = root.remaining(); !stray.empty()) {
    std::vector<std::string> names;
    for (const Command& command : commands) names.push_back(command.name);
    return absl::InvalidArgumentError(
        absl::StrCat("unknown command ", Quote(stray[0]), "; ", SuggestName(stray[0], names)));
  }
  if (root.get_subcommands().empty()) return Invocation{.text = root.help()};
  const CLI::App& app = *root.get_subcommands().front();
  const Command& command = *std::ranges::find(commands, app.get_name(), &Command::name);

  Arguments arguments;
  RETURN_IF_ERROR(RefuseUnknownFlags(app));
  RETURN_IF_ERROR(TakeFlags(CommonFlags(), root, arguments));
  RETURN_IF_ERROR(TakeFlags(CommonFlags(), app, arguments));
  RETURN_IF_ERROR(TakeFlags(command.flags, app, arguments));
  arguments.operands = app.remaining();
  std::ranges::copy(literal_operands, std::back_inserter(arguments.operands));
  RETURN_IF_ERROR(CheckOperands(command, arguments.operands));
  return Invocation{&command, std::move(arguments)};
}

}  // namespace

absl::StatusOr<Invocation> ParseCommandLine(const std::vector<Command>& commands,
                                            std::vector<std::string> words) {
  const auto mark = std::ranges::find(words, "--");
  const std::vector<std::string> literal_operands(mark + (mark == words.end() ? 0 : 1),
                                                  words.end());
  words.erase(mark, words.end());
  if (std::ranges::count(words, "++") > 0) {  // CLI11 would drop it.
    return absl::InvalidArgumentError("put -- before the argument ++");
  }
  SplitAtEquals(OptionsWithValues(commands), words);
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }

  CLI::App root(kDescription, "tidings");
  root.formatter(std::make_shared<HelpFormatter>("tidings COMMAND [OPTIONS]"));
  root.footer(kFooter)->allow_extras()->require_subcommand(0, 1);
  root.set_help_flag("-h,--help", "Print this help");
  root.set_version_flag("--version", Version(), "Print the version");
  AddFlags(CommonFlags(), root);
  for (const Command& command : commands) AddCommand(command, root);
  try {
    std::ranges::reverse(words);
    root.parse(words);
  } catch (const CLI::CallForHelp&) {
    return Invocation{.text = root.help()};
  } catch (const CLI::CallForVersion&) {
    return Invocation{.text = absl::StrCat(Version(), "\n")};
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(absl::StrCat(error.what(), "; see --help"));
  }
  return Interpret(commands, root, literal_operands);
}

}  // namespace tidings::cli
