#pragma once

#include <string>
#include <vector>

namespace tidings::cli {

using Row = std::vector<std::string>;

// Lines of aligned columns. The first row has the headings, and all have its length. Cells are
// escaped, and an empty one shows as "-".
std::string FormatTable(std::vector<Row> rows);

}  // namespace tidings::cli
