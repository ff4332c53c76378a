#pragma once

#include <compare>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "operator/manifest/autoscale.h"
#include "operator/manifest/resource.h"

namespace tidings {

inline constexpr char kManifestGroup[] = "pubsub.tidings.dev";
inline constexpr char kManifestApiVersion[] = "pubsub.tidings.dev/v1";

struct ManifestId {
  Kind kind;
  std::string name_space;
  std::string name;

  auto operator<=>(const ManifestId&) const = default;
};

// Names a resource by its manifest or, if `external` is set, by its full name.
struct Reference {
  std::string field;  // Where it was written, as in topicRef.
  ManifestId manifest;
  std::string external;
};

struct Seek {
  std::string id;
  std::variant<Reference, absl::Time> target;
};

struct Spec {
  // With every default filled in, so that it equals what the broker will show. A subscription's
  // topic and dead-letter topic are left empty.
  Resource resource;

  // What it is made from: a subscription's topic, or a snapshot's subscription.
  std::optional<Reference> parent;

  // Set just when the subscription has a dead-letter policy.
  std::optional<Reference> dead_letter_topic;

  std::optional<Seek> seek;
  std::optional<Autoscale> autoscale;

  // Whether the author wrote these fields, or left them to their defaults.
  bool states_retention = false;
  bool states_retain_acked = false;
};

// What a manifest asks for. All but `spec` is known even for an invalid one, which must still be
// deletable.
struct Manifest {
  ManifestId id;
  std::string resource_name;  // projects/{namespace}/{plural}/{id}
  bool abandon = false;       // Deleting the manifest leaves the resource.
  absl::StatusOr<Spec> spec;
  std::vector<std::string> bad_field = {};  // The keys that lead to what `spec`'s error is about.
};

// Refuses any field that it does not act on. Value ranges are left to the CRDs and the broker.
Manifest ParseManifest(Kind kind, const nlohmann::json& object);

}  // namespace tidings
