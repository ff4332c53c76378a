#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace tidings::cli {

struct Node;
using NodePtr = std::shared_ptr<const Node>;

// A value in a YAML or JSON document, with where it was written. An alias shares its anchor's node.
struct Node {
  struct Field {
    int line = 0;  // Of its key.
    NodePtr value;
    bool merged = false;  // It came through a merge key.
  };
  using Map = std::map<std::string, Field>;
  using List = std::vector<NodePtr>;
  using Value = std::variant<std::monostate, bool, int64_t, double, std::string, List, Map>;

  Value value;
  int line = 0;

  // What it would come to with every alias written out.
  int64_t values = 1;
  int64_t text_bytes = 0;
  int depth = 0;
};

}  // namespace tidings::cli
