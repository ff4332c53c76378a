#include "cli/files/node_builder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings::cli {
namespace {

constexpr int64_t kMaxValues = 1'000'000;
constexpr int64_t kMaxTextBytes = 2 * kMaxFileBytes;
constexpr int kMaxDepth = 100;
constexpr size_t kMaxWarnings = 20;

// kubectl goes through JSON, whose keys are strings.
std::optional<std::string> KeyName(const Node::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "true" : "false";
  if (const auto* whole = std::get_if<int64_t>(&value)) return absl::StrCat(*whole);
  if (const auto* number = std::get_if<double>(&value)) return absl::StrCat(*number);
  return std::nullopt;
}

// And JSON does not tell 30.0 from 30.
void MakeWhole(Node::Value& value) {
  const auto* number = std::get_if<double>(&value);
  if (number != nullptr && std::trunc(*number) == *number && std::abs(*number) < 0x1p63) {
    value = static_cast<int64_t>(*number);
  }
}

}  // namespace

absl::Status NodeBuilder::AddScalar(Node::Value value, const std::string& anchor, bool merge_key) {
  MakeWhole(value);
  Node node{.value = std::move(value), .line = line_};
  if (const auto* text = std::get_if<std::string>(&node.value)) node.text_bytes = text->size();
  RETURN_IF_ERROR(Charge(1, node.text_bytes, 0));
  return Place(std::make_shared<Node>(std::move(node)), anchor, merge_key);
}

absl::Status NodeBuilder::AddAlias(const std::string& anchor) {
  const auto found = anchors_.find(anchor);
  if (found == anchors_.end()) {
    return Error(
        absl::StrCat("no value before this, in the same document, has the anchor ", Quote(anchor)));
  }
  const NodePtr node = found->second;
  RETURN_IF_ERROR(Charge(node->values, node->text_bytes, node->depth));
  return Place(node, "");
}

absl::Status NodeBuilder::Open(Node::Value empty_collection, const std::string& anchor) {
  RETURN_IF_ERROR(Charge(1, 0, 1));
  open_.push_back({{.value = std::move(empty_collection), .line = line_, .depth = 1}, anchor});
  return absl::OkStatus();
}

absl::Status NodeBuilder::Close() {
  Collection closed = std::move(open_.back());
  open_.pop_back();
  return Place(std::make_shared<Node>(std::move(closed.node)), closed.anchor);
}

absl::Status NodeBuilder::Error(absl::string_view message) const {
  return absl::InvalidArgumentError(absl::StrCat(file_, ":", line_, ": ", message));
}

absl::Status NodeBuilder::Charge(int64_t values, int64_t text_bytes, int depth) {
  values_ += values;
  text_bytes_ += text_bytes;
  if (values_ > kMaxValues || text_bytes_ > kMaxTextBytes) {
    return Error(absl::StrCat("with its aliases written out, the file has over ", kMaxValues,
                              " values or ", kMaxTextBytes >> 20, " MiB of text; split it"));
  }
  if (std::ssize(open_) + depth > kMaxDepth) {
    return Error(absl::StrCat("values are nested more than ", kMaxDepth, " deep"));
  }
  return absl::OkStatus();
}

absl::Status NodeBuilder::Place(const NodePtr& node, const std::string& anchor, bool merge_key) {
  if (open_.empty()) {
    anchors_.clear();
    if (!std::holds_alternative<std::monostate>(node->value)) documents_.roots.push_back(node);
    return absl::OkStatus();
  }
  if (!anchor.empty()) anchors_[anchor] = node;
  Collection& parent = open_.back();
  parent.node.values += node->values;
  parent.node.text_bytes += node->text_bytes;
  parent.node.depth = std::max(parent.node.depth, node->depth + 1);

  if (auto* items = std::get_if<Node::List>(&parent.node.value)) {
    items->push_back(node);
    return absl::OkStatus();
  }
  if (!parent.key) {
    std::optional<std::string> name = KeyName(node->value);
    if (!name) return Error("a key must be text; is this a template that was not filled in?");
    parent.key = {*std::move(name), line_, merge_key};
    return absl::OkStatus();
  }
  const Key key = *std::exchange(parent.key, std::nullopt);
  auto& fields = std::get<Node::Map>(parent.node.value);
  if (key.merges) return Merge(*node, fields);
  Set(fields, key.name, {key.line, node});
  return absl::OkStatus();
}

// Of several maps the first wins. Unlike in YAML's specification, they also replace the keys that
// are written above the merge key.
absl::Status NodeBuilder::Merge(const Node& source, Node::Map& fields) {
  std::vector<const Node*> maps = {&source};
  if (const auto* items = std::get_if<Node::List>(&source.value)) {
    maps.clear();
    for (const NodePtr& item : *items) maps.push_back(item.get());
    std::ranges::reverse(maps);
  }
  for (const Node* map : maps) {
    const auto* merged = std::get_if<Node::Map>(&map->value);
    if (merged == nullptr) return Error("the merge key << needs a map, or a list of maps");
    for (const auto& [name, field] : *merged) {
      RETURN_IF_ERROR(Charge(1, name.size(), 0));
      Set(fields, name, {field.line, field.value, /*merged=*/true});
    }
  }
  return absl::OkStatus();
}

void NodeBuilder::Set(Node::Map& fields, const std::string& name, Node::Field field) {
  Node::Field& slot = fields[name];
  if (slot.value != nullptr && !slot.merged && documents_.warnings.size() < kMaxWarnings) {
    documents_.warnings.push_back(absl::StrCat(
        file_, ":", slot.line, ": ", Quote(name), " is ignored, as in kubectl, because ",
        field.merged ? "a merge key below sets it too"
                     : absl::StrCat("line ", field.line, " sets it again"),
        name == "kind" ? "; is a --- missing between two manifests?" : ""));
  }
  slot = std::move(field);
}

}  // namespace tidings::cli
