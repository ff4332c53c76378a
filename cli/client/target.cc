#include "cli/client/target.h"

#include <cstdlib>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "cli/files/resource_name.h"
#include "cli/terminal/escape.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings::cli {
namespace {

struct Setting {
  std::string source;
  std::string value;

  absl::Status Refuse(absl::string_view advice) const {
    return absl::InvalidArgumentError(absl::StrCat(source, " is ", Quote(value), "; ", advice));
  }
};

Setting Read(const Arguments& arguments, const std::string& flag, const char* variable) {
  const char* value = std::getenv(variable);
  if (arguments.Has(flag) || value == nullptr || *value == '\0') {
    return {"--" + flag, arguments.Text(flag)};
  }
  return {variable, value};
}

absl::StatusOr<std::string> ParseEndpoint(const Setting& setting) {
  const absl::string_view address =
      absl::StripSuffix(absl::StripPrefix(setting.value, "http://"), "/");
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (colon == absl::string_view::npos || colon == 0 ||
      address.find_first_of("/?#@ ") != absl::string_view::npos ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port == 0 || port > UINT16_MAX) {
    return setting.Refuse("it must be HOST:PORT, as in 127.0.0.1:8085");
  }
  // `gcloud beta emulators pubsub env-init` writes ::1:8085.
  const absl::string_view host = address.substr(0, colon);
  const bool bare_ipv6 = absl::StrContains(host, ':') && host[0] != '[';
  return bare_ipv6 ? absl::StrCat("[", host, "]:", port) : absl::StrCat(host, ":", port);
}

}  // namespace

absl::StatusOr<Target> Target::From(const Arguments& arguments) {
  ASSIGN_OR_RETURN(std::string endpoint,
                   ParseEndpoint(Read(arguments, "endpoint", "PUBSUB_EMULATOR_HOST")));
  const Setting project = Read(arguments, "namespace", "PUBSUB_PROJECT_ID");
  if (project.value.empty() || absl::StrContains(project.value, '/') ||
      ValidUtf8Length(project.value) < project.value.size()) {
    return project.Refuse("it must be a project's id, such as shop");
  }
  if (arguments.Duration("timeout") == absl::ZeroDuration()) {
    return absl::InvalidArgumentError("--timeout is 0; no call is that quick");
  }
  return Target{std::move(endpoint), project.value, arguments.Duration("timeout")};
}

absl::StatusOr<std::string> Target::Resolve(Kind kind, const std::string& typed) const {
  return ResolveName(kind, typed, project);
}

}  // namespace tidings::cli
