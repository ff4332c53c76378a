#include "cli/files/resource_name.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/terminal/escape.h"
#include "common/quote.h"
#include "operator/manifest/nearest_name.h"

namespace tidings::cli {

Kind KindOf(const Resource& resource) { return kKinds[resource.index()]; }

const std::string& NameOf(const Resource& resource) {
  return std::visit([](const auto& each) -> const std::string& { return each.name(); }, resource);
}

std::string JoinName(Kind kind, const ResourceName& name) {
  return absl::StrCat("projects/", name.project, "/", Plural(kind), "/", name.id);
}

ResourceName SplitName(const std::string& full_name) {
  const std::vector<std::string> parts = absl::StrSplit(full_name, '/');
  return parts.size() == 4 ? ResourceName{parts[1], parts[3]} : ResourceName{"", full_name};
}

std::string ShortName(const std::string& full_name, const std::string& seen_from) {
  const auto [project, id] = SplitName(full_name);
  return project.empty() || project == seen_from ? id : absl::StrCat(project, "/", id);
}

absl::StatusOr<std::string> ResolveName(Kind kind, const std::string& typed,
                                        const std::string& project) {
  const std::vector<std::string> parts = absl::StrSplit(typed, '/');
  if (std::ranges::count(parts, "") == 0 && ValidUtf8Length(typed) == typed.size()) {
    if (parts.size() == 1) return JoinName(kind, {project, typed});
    if (parts.size() == 2) return JoinName(kind, {parts[0], parts[1]});
    if (typed == JoinName(kind, SplitName(typed))) return typed;
  }
  return absl::InvalidArgumentError(absl::StrCat(Quote(typed), " is not a ", Noun(kind),
                                                 "'s name; write ID, PROJECT/ID or ",
                                                 JoinName(kind, {"PROJECT", "ID"})));
}

absl::StatusOr<Kind> ParseKind(const std::string& typed) {
  const std::string word = absl::AsciiStrToLower(typed);
  if (word == "sub" || word == "subs") return Kind::kSubscription;
  std::vector<std::string> plurals;
  for (const Kind kind : kKinds) {
    if (word == Noun(kind) || word == Plural(kind)) return kind;
    plurals.push_back(Plural(kind));
  }
  return absl::InvalidArgumentError(
      absl::StrCat("unknown kind ", Quote(typed), "; ", SuggestName(typed, plurals)));
}

}  // namespace tidings::cli
