#include "operator/manifest/nearest_name.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/quote.h"

namespace tidings {
namespace {

constexpr size_t kLongestName = 300;
constexpr size_t kShortestFragment = 3;

// Levenshtein's distance.
size_t Edits(absl::string_view a, absl::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i <= b.size(); ++i) {
      const size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string NearestName(absl::string_view misspelt, const std::vector<std::string>& names) {
  const std::string typed = absl::AsciiStrToLower(misspelt.substr(0, kLongestName));
  std::string nearest;
  size_t least = SIZE_MAX;
  for (const std::string& name : names) {
    const std::string candidate = absl::AsciiStrToLower(name);
    const size_t edits = Edits(typed, candidate);
    const bool slip = edits <= std::max<size_t>(2, candidate.size() / 3);
    const bool fragment = typed.size() >= kShortestFragment && absl::StrContains(candidate, typed);
    // Any slip of the fingers is likelier than a name that was cut short.
    const size_t distance = slip ? edits : edits + kLongestName;
    if ((slip || fragment) && distance < least) {
      least = distance;
      nearest = name;
    }
  }
  return nearest;
}

std::string SuggestName(absl::string_view misspelt, const std::vector<std::string>& names) {
  const std::string nearest = NearestName(misspelt, names);
  return nearest.empty() ? absl::StrCat("the choices are ", absl::StrJoin(names, ", "))
                         : absl::StrCat("did you mean ", Quote(nearest), "?");
}

}  // namespace tidings
