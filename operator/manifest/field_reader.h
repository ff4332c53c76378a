#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace tidings {

// Reads the fields of one JSON object. A field that is absent or null reads as nullopt. So does a
// bad one, and the first such problem is kept in `error`, with the field's path and value.
class FieldReader {
 public:
  // `object` and `error` must outlive the reader.
  FieldReader(const nlohmann::json& object, std::string path, absl::Status& error);

  bool Has(const std::string& field) const;

  // An absent object reads as an empty one.
  FieldReader Object(const std::string& field);

  std::optional<std::string> String(const std::string& field);
  std::optional<bool> Bool(const std::string& field);
  std::optional<int64_t> Int(const std::string& field, int64_t least, int64_t most = INT32_MAX);
  std::optional<absl::Duration> Duration(const std::string& field);
  std::optional<absl::Time> Time(const std::string& field);
  std::map<std::string, std::string> StringMap(const std::string& field);

  void Require(const std::string& field);

  // Records "PATH.FIELD is VALUE; ADVICE".
  void Refuse(const std::string& field, absl::string_view advice);
  void RefuseUnread();

 private:
  std::string PathOf(const std::string& field) const;
  const nlohmann::json& Peek(const std::string& field) const;
  const nlohmann::json* Take(const std::string& field, bool right_type, absl::string_view advice);

  const nlohmann::json& object_;
  const std::string path_;
  absl::Status& error_;
  std::set<std::string> read_;
};

}  // namespace tidings
