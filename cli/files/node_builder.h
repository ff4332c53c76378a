#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "cli/files/documents.h"
#include "cli/files/node.h"

namespace tidings::cli {

// Builds one file's documents from a parser's events, by kubectl's rules for repeated keys and
// merge keys. It refuses a file as soon as that would be too large or too deep, aliases included.
class NodeBuilder {
 public:
  explicit NodeBuilder(std::string file) : file_(std::move(file)) {}

  // Later events are on this line.
  void MoveTo(int line) { line_ = line; }
  int line() const { return line_; }

  // `anchor` is empty if the value has none. `merge_key` is for a plain <<.
  absl::Status AddScalar(Node::Value value, const std::string& anchor = "", bool merge_key = false);
  absl::Status AddAlias(const std::string& anchor);
  absl::Status Open(Node::Value empty_collection, const std::string& anchor = "");
  absl::Status Close();

  bool has_taken_text() const { return text_bytes_ > 0; }

  absl::Status Error(absl::string_view message) const;
  Documents Finish() && { return std::move(documents_); }

 private:
  struct Key {
    std::string name;
    int line = 0;
    bool merges = false;
  };
  struct Collection {
    Node node;
    std::string anchor;
    std::optional<Key> key = {};  // That waits for its value.
  };

  absl::Status Charge(int64_t values, int64_t text_bytes, int depth);
  absl::Status Place(const NodePtr& node, const std::string& anchor, bool merge_key = false);
  absl::Status Merge(const Node& source, Node::Map& fields);
  void Set(Node::Map& fields, const std::string& name, Node::Field field);

  const std::string file_;
  int line_ = 1;
  int64_t values_ = 0;
  int64_t text_bytes_ = 0;
  std::vector<Collection> open_;
  std::map<std::string, NodePtr> anchors_;
  Documents documents_;
};

}  // namespace tidings::cli
