#include "cli/files/manifest_files.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "cli/files/documents.h"
#include "cli/files/input.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "operator/manifest/manifest_fields.h"
#include "operator/manifest/nearest_name.h"

namespace tidings::cli {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

json ToJson(const Node& node) {
  return std::visit(
      []<typename Value>(const Value& value) {
        json converted;
        if constexpr (std::is_same_v<Value, Node::Map>) {
          converted = json::object();
          for (const auto& [name, field] : value) converted[name] = ToJson(*field.value);
        } else if constexpr (std::is_same_v<Value, Node::List>) {
          converted = json::array();
          for (const NodePtr& item : value) converted.push_back(ToJson(*item));
        } else if constexpr (!std::is_same_v<Value, std::monostate>) {
          converted = value;
        }
        return converted;
      },
      node.value);
}

const Node::Field* FindField(const Node& node, const std::string& name) {
  const auto* fields = std::get_if<Node::Map>(&node.value);
  return fields != nullptr && fields->contains(name) ? &fields->at(name) : nullptr;
}

template <typename Value>
const Value* FindValue(const Node& node, const std::string& name) {
  const Node::Field* field = FindField(node, name);
  return field != nullptr ? std::get_if<Value>(&field->value->value) : nullptr;
}

std::string TextAt(const Node& node, const std::string& name) {
  const auto* text = FindValue<std::string>(node, name);
  return text != nullptr ? *text : "";
}

std::string Locate(const std::string& file, const Node& root,
                   const std::vector<std::string>& path) {
  int line = root.line;
  const Node* node = &root;
  for (const std::string& name : path) {
    const Node::Field* field = FindField(*node, name);
    if (field == nullptr) break;
    line = field->line;
    node = field->value.get();
  }
  return absl::StrCat(file, ":", line);
}

FieldError MissingTypeField(const Node::Map& fields, const std::string& name) {
  for (const auto& [written, field] : fields) {
    if (written == name || NearestName(written, {name}).empty()) continue;
    return {{written},
            absl::StrCat("unknown field ", Quote(written), "; ", SuggestName(written, {name}))};
  }
  return {{name},
          absl::StrCat(name, " is missing; a manifest starts with apiVersion: ",
                       kManifestApiVersion, " and a kind such as Topic")};
}

// One of our kinds, one that is another program's business, or a mistake.
using Classified = std::variant<Kind, std::monostate, FieldError>;

Classified Classify(const std::string& api_version, const std::string& kind_name) {
  std::vector<std::string> kind_names;
  std::optional<Kind> kind;
  for (const Kind each : kKinds) {
    kind_names.push_back(KindName(each));
    if (kind_name == KindName(each)) kind = each;
  }
  if (api_version == kManifestApiVersion) {
    if (kind) return *kind;
    return FieldError{
        {"kind"},
        absl::StrCat("unknown kind ", Quote(kind_name), "; ", SuggestName(kind_name, kind_names))};
  }
  // Other groups have a Topic or a Subscription too, but Kubernetes' own, with no slash, has not.
  const bool meant_for_us = absl::StrContains(api_version, "tidings") ||
                            (kind && !absl::StrContains(api_version, '/')) ||
                            (kind && !NearestName(api_version, {kManifestApiVersion}).empty());
  const bool config_connector = absl::StartsWith(api_version, "pubsub.cnrm.cloud.google.com/");
  if (!meant_for_us && !config_connector) return std::monostate();
  return FieldError{
      {"apiVersion"},
      absl::StrCat("apiVersion is ", Quote(api_version), "; it must be ", kManifestApiVersion,
                   config_connector ? ", and the kind must lose its PubSub" : "")};
}

// To Kubernetes it is one more annotation, and a delete would take what it was meant to keep.
std::optional<FieldError> FindMisspeltDeletionPolicy(const json& annotations) {
  const std::vector<std::string> known = {"pubsub.tidings.dev/deletion-policy",
                                          "cnrm.cloud.google.com/deletion-policy"};
  for (const auto& annotation : annotations.items()) {
    const std::string& key = annotation.key();
    const size_t slash = key.find('/');
    if (slash == std::string::npos || std::ranges::count(known, key) > 0 ||
        NearestName(key.substr(slash + 1), {"deletion-policy"}).empty() ||
        NearestName(key, known).empty()) {
      continue;
    }
    return FieldError{
        {"metadata", "annotations", key},
        absl::StrCat("unknown annotation ", Quote(key), "; ", SuggestName(key, known))};
  }
  return std::nullopt;
}

// What the API server would check, outside `spec`.
std::optional<FieldError> CheckEnvelope(const json& object) {
  std::optional<FieldError> error;
  ManifestFields root(object, error);
  root.Ignore({"apiVersion", "kind", "spec", "status"});
  ManifestFields metadata = root.Object("metadata");
  root.RefuseUnread();
  metadata.StringMap("annotations");
  metadata.StringMap("labels");
  metadata.Ignore({"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp",
                   "finalizers", "generateName", "generation", "managedFields", "name", "namespace",
                   "ownerReferences", "resourceVersion", "selfLink", "uid"});
  metadata.RefuseUnread();
  const json::json_pointer annotations("/metadata/annotations");
  if (error || !object.contains(annotations)) return error;
  return FindMisspeltDeletionPolicy(object.at(annotations));
}

absl::StatusOr<std::vector<std::string>> ListManifestFiles(const std::string& folder,
                                                           bool recursive) {
  std::vector<std::string> files;
  try {
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      if (!recursive) entry.disable_recursion_pending();
      const fs::path type = entry->path().extension();
      if ((type == ".yaml" || type == ".yml" || type == ".json") && !entry->is_directory()) {
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot read the folder ", folder, ": ", error.code().message()));
  }
  if (files.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the folder ", folder, " has no .yaml, .yml or .json file",
                     recursive ? "" : "; --recursive reads its sub-folders too"));
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::string ManifestFile::Where(const std::vector<std::string>& path) const {
  return Locate(file, *source, path);
}

void ManifestFiles::AddPath(const std::string& path, bool recursive, const std::stop_token& stop) {
  std::error_code unreadable;
  if (path == "-" || !fs::is_directory(path, unreadable)) return AddFile(path, stop);
  const absl::StatusOr<std::vector<std::string>> files = ListManifestFiles(path, recursive);
  if (!files.ok()) {
    errors_.emplace_back(files.status().message());
    return;
  }
  for (const std::string& file : *files) AddFile(file, stop);
}

void ManifestFiles::AddFile(const std::string& path, const std::stop_token& stop) {
  const absl::Status read = [&] {
    ASSIGN_OR_RETURN(Input input, Input::Open(path));
    const std::string limit = absl::StrCat(kMaxFileBytes >> 20, " MiB; split it");
    ASSIGN_OR_RETURN(std::string bytes, input.ReadAll(kMaxFileBytes, limit, stop));
    AddText(input.name(), std::move(bytes));
    return absl::OkStatus();
  }();
  if (!read.ok()) errors_.emplace_back(read.message());
}

void ManifestFiles::AddText(const std::string& file, std::string bytes) {
  const absl::StatusOr<Documents> documents = ParseDocuments(file, std::move(bytes));
  if (!documents.ok()) {
    errors_.emplace_back(documents.status().message());
    return;
  }
  notes_.insert(notes_.end(), documents->warnings.begin(), documents->warnings.end());
  Skipped skipped;
  for (const NodePtr& root : documents->roots) AddDocument(file, root, nullptr, skipped);
  if (skipped.empty()) return;
  const auto count_and_kind = [](std::string* out, const auto& entry) {
    absl::StrAppend(out, entry.second, " ", entry.first);
  };
  notes_.push_back(absl::StrCat(
      file, ": skipped what is for Kubernetes: ", absl::StrJoin(skipped, ", ", count_and_kind)));
}

void ManifestFiles::AddDocument(const std::string& file, const NodePtr& source, const Node* list,
                                Skipped& skipped) {
  const auto refuse = [&](const FieldError& error) {
    errors_.push_back(absl::StrCat(Locate(file, *source, error.path), ": ", error.message));
  };
  const auto* fields = std::get_if<Node::Map>(&source->value);
  if (fields == nullptr) {
    return refuse({{}, "a manifest is a map, with apiVersion and kind; put --- between several"});
  }
  std::string api_version = TextAt(*source, "apiVersion");
  std::string kind_name = TextAt(*source, "kind");
  if (list != nullptr && api_version.empty() && kind_name.empty()) {  // As in a TopicList.
    api_version = TextAt(*list, "apiVersion");
    kind_name = std::string(absl::StripSuffix(TextAt(*list, "kind"), "List"));
  }
  if (kind_name.empty()) return refuse(MissingTypeField(*fields, "kind"));
  if (api_version.empty()) return refuse(MissingTypeField(*fields, "apiVersion"));
  if (const auto* items = FindValue<Node::List>(*source, "items");
      items != nullptr && absl::EndsWith(kind_name, "List")) {
    for (const NodePtr& item : *items) AddDocument(file, item, source.get(), skipped);
    return;
  }

  const Classified classified = Classify(api_version, kind_name);
  if (const auto* error = std::get_if<FieldError>(&classified)) return refuse(*error);
  if (std::holds_alternative<std::monostate>(classified)) {
    ++skipped[kind_name];
    return;
  }
  json object = ToJson(*source);
  if (const std::optional<FieldError> error = CheckEnvelope(object)) return refuse(*error);
  json& name_space = object["metadata"]["namespace"];
  const auto* written = name_space.get_ptr<const std::string*>();
  if (name_space.is_null() || (written != nullptr && written->empty())) name_space = name_space_;
  Manifest manifest = ParseManifest(std::get<Kind>(classified), object);
  if (!manifest.spec.ok()) {
    return refuse({manifest.bad_field, std::string(manifest.spec.status().message())});
  }
  if (only_that_ && manifest.id.name_space != name_space_) {
    return refuse({{"metadata", "namespace"},
                   absl::StrCat("metadata.namespace is ", Quote(manifest.id.name_space),
                                ", but --namespace is ", Quote(name_space_), "; remove either")});
  }
  Keep({std::move(manifest), file, source});
}

// kubectl applies one after the other, so of two manifests with one name the later counts.
void ManifestFiles::Keep(ManifestFile manifest) {
  const size_t end = manifests_.size();
  const size_t by_id = index_by_id_.try_emplace(manifest.manifest.id, end).first->second;
  const size_t by_resource =
      index_by_resource_.try_emplace(manifest.manifest.resource_name, end).first->second;
  if (by_id != by_resource) {
    errors_.push_back(absl::StrCat(manifest.Where(), ": it clashes with the manifest at ",
                                   manifests_[std::min(by_id, by_resource)].Where(),
                                   "; each resource needs one name and one resourceID"));
    if (by_id == end) index_by_id_.erase(manifest.manifest.id);
    if (by_resource == end) index_by_resource_.erase(manifest.manifest.resource_name);
  } else if (by_id == end) {
    manifests_.push_back(std::move(manifest));
  } else {
    notes_.push_back(absl::StrCat(manifests_[by_id].Where(), ": this manifest is ignored, because ",
                                  manifest.Where(), " has the same name"));
    manifests_[by_id] = std::move(manifest);
  }
}

}  // namespace tidings::cli
