#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "cli/client/connection.h"
#include "cli/command_line/completer.h"
#include "cli/commands/commands.h"
#include "cli/files/resource_name.h"
#include "cli/terminal/console.h"
#include "common/quote.h"
#include "operator/manifest/nearest_name.h"

namespace tidings::cli {
namespace {

// Each script only passes the words on, so none goes out of date.
constexpr char kBash[] = R"script(_tidings() {
  local words line IFS=$' \t\n'
  # COMP_WORDS would split HOST:PORT.
  read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
  [[ ${COMP_LINE:COMP_POINT-1:1} == ' ' ]] && words+=('')
  COMPREPLY=()
  while IFS= read -r line; do
    if [[ $line == :files ]]; then
      compopt -o default
    else
      COMPREPLY+=("${line%%$'\t'*}")
    fi
  done < <("${words[0]/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)
}
complete -F _tidings tidings
)script";

constexpr char kZsh[] = R"script(#compdef tidings
_tidings() {
  local -a lines
  lines=(${(f)"$(${~words[1]} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if [[ $lines[1] == :files ]]; then
    _files
  else
    lines=("${(@)lines/$'\t'/:}")
    _describe tidings lines
  fi
}
if [[ $funcstack[1] == _tidings ]]; then _tidings "$@"; else compdef _tidings tidings; fi
)script";

constexpr char kFish[] = R"script(function __tidings_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l lines ($words[1] __complete $words[2..] "$current" 2>/dev/null)
    if test "$lines[1]" = :files
        __fish_complete_path "$current"
    else
        string join \n -- $lines
    end
end
complete -c tidings -f -a '(__tidings_complete)'
)script";

constexpr absl::Duration kLongestLookUp = absl::Seconds(1);

std::optional<Kind> KindToLookUp(const Completion& completion) {
  if (completion.takes == Takes::kTopic) return Kind::kTopic;
  if (completion.takes == Takes::kSubscription) return Kind::kSubscription;
  if (completion.takes == Takes::kSnapshot) return Kind::kSnapshot;
  if (completion.takes != Takes::kNameOfThatKind) return std::nullopt;
  const absl::StatusOr<Kind> kind = ParseKind(completion.so_far.operands[0]);
  return kind.ok() ? std::optional(*kind) : std::nullopt;
}

// A project's id may hold anything, and a shell would insert it as it is.
bool IsSafeInShell(const std::string& name) {
  return std::ranges::all_of(
      name, [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("-_.~+%/", c); });
}

// Any failure gives no names, since a prompt is no place for an error.
std::vector<std::string> LookUpNames(Kind kind, const Completion& completion,
                                     const std::string& typed) {
  Arguments arguments = completion.so_far;
  arguments.given.erase("timeout");
  absl::StatusOr<Target> target = Target::From(arguments);
  if (!target.ok()) return {};
  target->timeout = kLongestLookUp;
  const auto connection = Connection::Open(*target, {});
  if (!connection.ok()) return {};

  // The --snapshot of `seek` and the --to of `redrive` are in the project of their operand.
  std::string project = target->project;
  if (completion.takes != Takes::kNameOfThatKind && !arguments.operands.empty()) {
    project =
        SplitName(target->Resolve(Kind::kSubscription, arguments.operands[0]).value_or("")).project;
  }
  const bool qualified = absl::StrContains(typed, '/');
  if (qualified) project = typed.substr(0, typed.find('/'));
  std::vector<std::string> names;
  for (const Resource& resource :
       (*connection)->List(kind, project).value_or(std::vector<Resource>())) {
    const std::string name = ShortName(NameOf(resource), qualified ? "" : project);
    if (absl::StartsWith(name, typed) && IsSafeInShell(name)) names.push_back(name);
  }
  return names;
}

absl::Status PrintScript(const Arguments& arguments, const std::stop_token&) {
  const std::string& shell = arguments.operands[0];
  if (shell == "bash") return Print(kBash);
  if (shell == "zsh") return Print(kZsh);
  if (shell == "fish") return Print(kFish);
  return absl::InvalidArgumentError(absl::StrCat("unknown shell ", Quote(shell), "; ",
                                                 SuggestName(shell, {"bash", "zsh", "fish"})));
}

}  // namespace

std::string AnswerCompletion(const std::vector<std::string>& words) {
  const Completion completion = Complete(AllCommands(), words);
  if (completion.takes == Takes::kFile) return ":files\n";
  std::string answer;
  for (const auto& [word, help] : completion.candidates) {
    absl::StrAppend(&answer, word, help.empty() ? "" : "\t", help, "\n");
  }
  if (const std::optional<Kind> kind = KindToLookUp(completion)) {
    for (const std::string& name : LookUpNames(*kind, completion, words.back())) {
      absl::StrAppend(&answer, name, "\n");
    }
  }
  return answer;
}

Command CompletionCommand() {
  return {
      .name = "completion",
      .summary = "Print the completion script for bash, zsh or fish",
      .details = "It completes commands, options, and the names that the broker has.",
      .examples = {"source <(tidings completion bash)    # in ~/.bashrc",
                   "source <(tidings completion zsh)     # in ~/.zshrc, after compinit",
                   "tidings completion fish > ~/.config/fish/completions/tidings.fish"},
      .operands = {{.name = "SHELL", .takes = Takes::kChoice, .choices = {"bash", "zsh", "fish"}}},
      .run = PrintScript};
}

}  // namespace tidings::cli
