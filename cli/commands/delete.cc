#include "cli/client/connection.h"
#include "cli/client/parallel.h"
#include "cli/commands/commands.h"
#include "cli/commands/manifest_input.h"
#include "cli/files/resource_name.h"
#include "cli/terminal/console.h"
#include "cli/terminal/progress.h"
#include "common/status_macros.h"

namespace tidings::cli {
namespace {

struct Doomed {
  Kind kind;
  std::string name;
  bool abandon = false;
};

// An invalid manifest stops a delete too: with resourceID misspelt, it names another resource.
absl::StatusOr<std::vector<Doomed>> FromManifests(const Arguments& arguments, const Target& target,
                                                  const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const auto files, LoadManifests(arguments, target, stop));
  std::vector<Doomed> doomed;
  for (const ManifestFile& file : files) {
    doomed.push_back({file.manifest.id.kind, file.manifest.resource_name, file.manifest.abandon});
  }
  return doomed;
}

absl::StatusOr<std::vector<Doomed>> FromOperands(const Arguments& arguments, const Target& target) {
  ASSIGN_OR_RETURN(const Kind kind, ParseKind(arguments.operands[0]));
  std::vector<Doomed> doomed;
  for (size_t i = 1; i < arguments.operands.size(); ++i) {
    ASSIGN_OR_RETURN(const std::string name, target.Resolve(kind, arguments.operands[i]));
    doomed.push_back({kind, name});
  }
  return doomed;
}

// Which of them exist. One that was named on the command line must.
absl::StatusOr<std::vector<char>> CheckExistence(Connection& connection,
                                                 const std::vector<Doomed>& doomed, bool must) {
  std::vector<char> exists(doomed.size());
  RETURN_IF_ERROR(InParallel(doomed.size(), connection.stop(), [&](size_t i) {
    const absl::Status read =
        connection.Call(&BrokerClient::Get, doomed[i].kind, doomed[i].name).status();
    exists[i] = static_cast<char>(read.ok());
    return absl::IsNotFound(read) && !must ? absl::OkStatus() : read;
  }));
  return exists;
}

absl::StatusOr<std::string> DeleteOne(Connection& connection, const Doomed& doomed, bool dry_run) {
  if (doomed.abandon) return "kept, as its deletion policy says";
  if (!dry_run) {
    const absl::Status deleted = connection.Call(&BrokerClient::Delete, doomed.kind, doomed.name);
    if (!deleted.ok() && !absl::IsNotFound(deleted)) return deleted;
  }
  return "deleted";
}

absl::Status Delete(const Arguments& arguments, const std::stop_token& stop) {
  const bool named = !arguments.Has("filename");
  if (named ? arguments.operands.size() < 2 : !arguments.operands.empty()) {
    return absl::InvalidArgumentError(
        "delete needs either -f and manifests, or a kind and names, as in: delete topic orders");
  }
  ASSIGN_OR_RETURN(const Target target, Target::From(arguments));
  ASSIGN_OR_RETURN(const std::vector<Doomed> doomed, named
                                                         ? FromOperands(arguments, target)
                                                         : FromManifests(arguments, target, stop));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(target, stop));
  ASSIGN_OR_RETURN(const std::vector<char> exists, CheckExistence(*connection, doomed, named));

  Progress progress("deleted", "resource", doomed.size());
  for (const Kind kind : {Kind::kSnapshot, Kind::kSubscription, Kind::kTopic}) {
    std::vector<std::string> lines(doomed.size());
    const absl::Status status = InParallel(doomed.size(), stop, [&](size_t i) -> absl::Status {
      if (doomed[i].kind != kind) return absl::OkStatus();
      std::string result = "does not exist";
      if (exists[i] != 0) {
        ASSIGN_OR_RETURN(result, DeleteOne(*connection, doomed[i], arguments.Has("dry-run")));
      }
      lines[i] = ResultLine(kind, doomed[i].name, result, arguments);
      progress.Advance();
      return absl::OkStatus();
    });
    const absl::Status printed = PrintRecords(lines, stop).status;
    RETURN_IF_ERROR(status);
    if (!absl::IsCancelled(printed)) RETURN_IF_ERROR(printed);
  }
  return absl::OkStatus();
}

}  // namespace

Command DeleteCommand() {
  return {.name = "delete",
          .summary = "Delete topics, subscriptions and snapshots, with their messages",
          .details =
              "With -f, what is already gone is no error, and a manifest whose deletion policy\n"
              "is abandon keeps its resource. A topic's subscriptions keep their backlog.",
          .examples = {"tidings delete -f shop.yaml --dry-run",
                       "tidings delete subscription shop/billing shop/ledger"},
          .operands = {{.name = "KIND",
                        .takes = Takes::kChoice,
                        .optional = true,
                        .choices = {"topic", "subscription", "snapshot"}},
                       {"NAME", Takes::kNameOfThatKind, /*optional=*/true, /*repeats=*/true}},
          .flags = ManifestFlags(),
          .run = Delete};
}

}  // namespace tidings::cli
