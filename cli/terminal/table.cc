#include "cli/terminal/table.h"

#include <algorithm>

#include "cli/terminal/escape.h"

namespace tidings::cli {

std::string FormatTable(std::vector<Row> rows) {
  constexpr size_t kGap = 2;
  std::vector<size_t> widths(rows.front().size());
  for (Row& row : rows) {
    for (size_t column = 0; column < widths.size(); ++column) {
      row[column] = row[column].empty() ? "-" : EscapeControls(row[column]);
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t column = 0; column + 1 < widths.size(); ++column) {
      text.append(row[column]).append(widths[column] - row[column].size() + kGap, ' ');
    }
    text.append(row.back()).append("\n");
  }
  return text;
}

}  // namespace tidings::cli
