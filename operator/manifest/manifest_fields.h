#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace tidings {

struct FieldError {
  std::vector<std::string> path;  // The keys that lead to the field, which may be absent.
  std::string message;
  bool unknown_field = false;
};

// Reads the fields of one JSON object. A field that is absent or null reads as nullopt. So does a
// bad one, and the first such problem is kept in `error`. An unknown field goes before all others,
// since a misspelling also makes a field seem missing.
class ManifestFields {
 public:
  // `object` and `error` must outlive the reader.
  ManifestFields(const nlohmann::json& object, std::optional<FieldError>& error,
                 std::vector<std::string> path = {});

  bool Has(const std::string& field);

  // An absent object reads as an empty one.
  ManifestFields Object(const std::string& field);

  std::optional<std::string> String(const std::string& field);
  std::optional<bool> Bool(const std::string& field);
  std::optional<int64_t> Int(const std::string& field, int64_t least, int64_t most = INT32_MAX);
  std::optional<absl::Duration> Duration(const std::string& field);
  std::optional<absl::Time> Time(const std::string& field);
  std::map<std::string, std::string> StringMap(const std::string& field);

  void Require(const std::string& field);

  // Records "PATH.FIELD is VALUE; ADVICE".
  void Refuse(const std::string& field, absl::string_view advice);

  // For Config Connector's fields whose feature Tidings lacks.
  void RefuseUnsupported(std::initializer_list<const char*> fields);

  // Takes these fields as known, whatever they hold.
  void Ignore(std::initializer_list<const char*> fields);

  // Refuses a field that no call has named, and suggests the nearest that one has.
  void RefuseUnread();

 private:
  std::vector<std::string> PathOf(const std::string& field) const;
  const nlohmann::json& Peek(const std::string& field) const;
  const nlohmann::json* Take(const std::string& field, bool right_type, absl::string_view advice);

  const nlohmann::json& object_;
  std::optional<FieldError>& error_;
  const std::vector<std::string> path_;
  std::set<std::string> read_;
};

}  // namespace tidings
