#include "broker/rules/names.h"

#include <algorithm>
#include <array>
#include <cstddef>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "broker/rules/bad_field.h"
#include "common/quote.h"

namespace tidings {
namespace {

constexpr absl::string_view kProjects = "projects/";
constexpr size_t kMinIdBytes = 3;
constexpr size_t kMaxIdBytes = 255;

struct KindWords {
  absl::string_view noun;
  absl::string_view collection;
};

const KindWords& WordsFor(ResourceKind kind) {
  static constexpr std::array<KindWords, 3> kWords{
      {{"topic", "/topics/"}, {"subscription", "/subscriptions/"}, {"snapshot", "/snapshots/"}}};
  return kWords[static_cast<size_t>(kind)];
}

bool IsProject(absl::string_view text) {
  return absl::ConsumePrefix(&text, kProjects) && !text.empty() && text.size() <= kMaxIdBytes &&
         !absl::StrContains(text, '/');
}

bool IsIdCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.' || c == '~' || c == '+' ||
         c == '%';
}

// The rule that `id` breaks, or null.
const char* BrokenIdRule(absl::string_view id) {
  if (id.size() < kMinIdBytes || id.size() > kMaxIdBytes) return "have 3 to 255 characters";
  if (!absl::ascii_isalpha(id.front())) return "start with a letter";
  if (!std::all_of(id.begin(), id.end(), IsIdCharacter)) {
    return "hold only ASCII letters, digits and - _ . ~ + %";
  }
  if (absl::StartsWithIgnoreCase(id, "goog")) return "not start with \"goog\"";
  return nullptr;
}

}  // namespace

absl::Status CheckName(ResourceKind kind, absl::string_view field, absl::string_view name) {
  const KindWords& words = WordsFor(kind);
  const absl::string_view project = ProjectOf(name);
  absl::string_view id = name.substr(project.size());
  if (!IsProject(project) || !absl::ConsumePrefix(&id, words.collection)) {
    return BadField(field, Quote(name),
                    absl::StrCat("it must have the form projects/{project}", words.collection,
                                 "{id}, with a project of 1 to 255 bytes"));
  }
  if (const char* rule = BrokenIdRule(id)) {
    return BadField(field, Quote(name), absl::StrCat("a ", words.noun, " id must ", rule));
  }
  return absl::OkStatus();
}

absl::Status CheckProject(absl::string_view field, absl::string_view project) {
  if (IsProject(project)) return absl::OkStatus();
  return BadField(field, Quote(project),
                  "it must have the form projects/{project}, with a project of 1 to 255 bytes");
}

absl::string_view ProjectOf(absl::string_view name) {
  return name.substr(0, name.find('/', kProjects.size()));
}

std::string CollectionOf(ResourceKind kind, absl::string_view project) {
  return absl::StrCat(project, WordsFor(kind).collection);
}

absl::Status NotFound(ResourceKind kind, absl::string_view name) {
  return absl::NotFoundError(absl::StrCat(WordsFor(kind).noun, " ", Quote(name),
                                          " does not exist; create it, or check its name"));
}

absl::Status AlreadyExists(ResourceKind kind, absl::string_view name) {
  return absl::AlreadyExistsError(absl::StrCat(WordsFor(kind).noun, " ", Quote(name),
                                               " already exists; use it, or choose another name"));
}

}  // namespace tidings
