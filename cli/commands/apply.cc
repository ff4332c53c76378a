#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/client/connection.h"
#include "cli/client/parallel.h"
#include "cli/commands/apply_plan.h"
#include "cli/commands/commands.h"
#include "cli/commands/manifest_input.h"
#include "cli/files/resource_name.h"
#include "cli/terminal/console.h"
#include "cli/terminal/progress.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings::cli {
namespace {

// Does one step, and returns what to say of it.
using Act = std::function<absl::StatusOr<std::string>(const Step&)>;

absl::StatusOr<std::map<std::string, Resource>> ReadExisting(
    Connection& connection, const std::map<std::string, Kind>& wanted) {
  const std::vector<std::pair<std::string, Kind>> names(wanted.begin(), wanted.end());
  std::mutex mutex;
  std::map<std::string, Resource> existing;
  Progress progress("checked", "resource", names.size());
  RETURN_IF_ERROR(InParallel(names.size(), connection.stop(), [&](size_t i) -> absl::Status {
    ASSIGN_OR_RETURN(auto resource, connection.Find(names[i].second, names[i].first));
    progress.Advance();
    const std::lock_guard lock(mutex);
    if (resource) existing.emplace(names[i].first, *std::move(resource));
    return absl::OkStatus();
  }));
  return existing;
}

// Admin.Seek succeeds for a used id whatever its snapshot. So a seek to one that does not exist
// tells whether the id is used, and changes nothing.
absl::StatusOr<bool> IsSeekDone(Connection& connection, const Step& step) {
  if (step.plan.create) return false;
  v1::SeekRequest request = *step.plan.seek;
  request.mutable_seek()->set_snapshot("projects/tidings-cli/snapshots/none-has-this-name");
  const absl::Status status = connection.Call(&BrokerClient::Seek, request).status();
  if (!status.ok() && !absl::IsNotFound(status)) return status;
  return status.ok();
}

absl::Status CheckSeeks(Connection& connection, ApplyPlan& plan) {
  for (const Step& step : plan.steps) {
    if (step.seek_obstacle.empty()) continue;
    ASSIGN_OR_RETURN(const bool done, IsSeekDone(connection, step));
    if (!done) plan.errors.push_back(step.seek_obstacle);
  }
  return absl::OkStatus();
}

std::string DescribeChange(const Plan& plan) {
  if (plan.create) return "created";
  if (plan.update.empty()) return "unchanged";
  const auto name = [](std::string* out, const std::string& field) {
    *out += ManifestFieldName(field);
  };
  return absl::StrCat("configured: ", absl::StrJoin(plan.update, ", ", name));
}

absl::StatusOr<std::string> Change(Connection& connection, const Step& step) {
  const Plan& plan = step.plan;
  if (!plan.create) {
    if (!plan.update.empty()) {
      RETURN_IF_ERROR(connection.Call(&BrokerClient::Update, plan.desired, plan.update).status());
    }
    return DescribeChange(plan);
  }
  const absl::Status created =
      connection.Call(&BrokerClient::Create, plan.desired, plan.parent).status();
  if (created.ok()) return DescribeChange(plan);
  if (!absl::IsAlreadyExists(created)) return created;

  // An earlier try of this call made it, or somebody who applies the same files did.
  ASSIGN_OR_RETURN(const Resource actual,
                   connection.Call(&BrokerClient::Get, KindOf(plan.desired), NameOf(plan.desired)));
  const auto* subscription = std::get_if<pubsub::Subscription>(&actual);
  if (ChangedFields(plan.desired, actual).empty() && !FindImmutableChange(plan.desired, actual) &&
      (subscription == nullptr || subscription->topic() == plan.parent)) {
    return DescribeChange(plan);
  }
  return absl::AlreadyExistsError("it was created meanwhile, with other settings");
}

absl::StatusOr<std::string> Seek(Connection& connection, const Step& step, bool dry_run) {
  bool done_before = false;
  if (dry_run) {
    ASSIGN_OR_RETURN(done_before, IsSeekDone(connection, step));
  } else {
    ASSIGN_OR_RETURN(const bool performed, connection.Call(&BrokerClient::Seek, *step.plan.seek));
    done_before = !performed;
  }
  return absl::StrCat("seek ", Quote(step.plan.seek->id()),
                      done_before ? " was done before" : " done");
}

// Prints the results in the order of the files, also those that came before a failure.
absl::Status RunSteps(const std::vector<const Step*>& steps, const Act& act,
                      const Arguments& arguments, const std::stop_token& stop, Progress& progress) {
  std::vector<std::string> lines(steps.size());
  absl::Status status = InParallel(steps.size(), stop, [&](size_t i) {
    const ManifestFile& file = *steps[i]->file;
    const absl::StatusOr<std::string> result = act(*steps[i]);
    if (!result.ok()) {
      return absl::Status(result.status().code(),
                          absl::StrCat(file.Where(), ": ", result.status().message(),
                                       "; apply again for what is not listed as done"));
    }
    lines[i] = ResultLine(file.manifest.id.kind, file.manifest.resource_name, *result, arguments);
    progress.Advance();
    return absl::OkStatus();
  });
  // A reader that has left is no reason to stop half-way.
  const absl::Status printed = PrintRecords(lines, stop).status;
  if (!absl::IsCancelled(printed)) status.Update(printed);
  return status;
}

absl::Status CarryOut(Connection& connection, const ApplyPlan& plan, const Arguments& arguments) {
  std::map<Kind, std::vector<const Step*>> changes;
  std::vector<const Step*> seeks;
  for (const Step& step : plan.steps) {
    changes[step.file->manifest.id.kind].push_back(&step);
    if (step.plan.seek) seeks.push_back(&step);
  }
  const bool dry_run = arguments.Has("dry-run");
  const Act change = [&](const Step& step) {
    return dry_run ? DescribeChange(step.plan) : Change(connection, step);
  };
  const Act seek = [&](const Step& step) { return Seek(connection, step, dry_run); };

  Progress progress("applied", "step", plan.steps.size() + seeks.size());
  for (const Kind kind : kKinds) {
    RETURN_IF_ERROR(RunSteps(changes[kind], change, arguments, connection.stop(), progress));
  }
  return RunSteps(seeks, seek, arguments, connection.stop(), progress);
}

absl::Status Apply(const Arguments& arguments, const std::stop_token& stop) {
  if (!arguments.Has("filename")) {
    return absl::InvalidArgumentError(
        "apply needs -f and a file, a folder, or - for standard input");
  }
  ASSIGN_OR_RETURN(const Target target, Target::From(arguments));
  ASSIGN_OR_RETURN(std::vector<ManifestFile> files, LoadManifests(arguments, target, stop));
  RETURN_IF_ERROR(RefuseIfAny(CheckValues(files)));
  if (arguments.Has("allow-message-loss")) {
    for (ManifestFile& file : files) {
      file.manifest.spec->states_retention = file.manifest.spec->states_retain_acked = true;
    }
  }

  ASSIGN_OR_RETURN(const auto connection, Connection::Open(target, stop));
  ASSIGN_OR_RETURN(const auto existing, ReadExisting(*connection, NamesToRead(files)));
  ApplyPlan plan = PlanApply(files, existing);
  RETURN_IF_ERROR(CheckSeeks(*connection, plan));
  RETURN_IF_ERROR(RefuseIfAny(plan.errors));
  NoteTheFirst(plan.notes);
  return CarryOut(*connection, plan, arguments);
}

}  // namespace

Command ApplyCommand() {
  std::vector<Flag> flags = ManifestFlags();
  flags.push_back(
      {.name = "allow-message-loss", .help = "Let a field that is left out shorten a retention"});
  return {.name = "apply",
          .summary = "Make the broker agree with Topic, Subscription and Snapshot manifests",
          .details =
              "The manifests are those that kubectl takes, in any order; other kinds are skipped.\n"
              "All are checked before anything changes, and nothing is ever deleted.",
          .examples = {"tidings apply -f examples/", "tidings apply -f shop.yaml --dry-run",
                       "kubectl kustomize overlays/dev | tidings apply -f -"},
          .flags = flags,
          .run = Apply};
}

}  // namespace tidings::cli
