#include <unistd.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "broker/rules/publish_request.h"
#include "cli/client/connection.h"
#include "cli/client/publish_pipeline.h"
#include "cli/commands/commands.h"
#include "cli/files/input.h"
#include "cli/files/line_splitter.h"
#include "cli/files/resource_name.h"
#include "cli/terminal/console.h"
#include "cli/terminal/escape.h"
#include "cli/terminal/figures.h"
#include "cli/terminal/progress.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings::cli {
namespace {

constexpr size_t kMaxMessageBytes = 10'000'000;

// How often a waiting reader looks up, for a confirmation or for a signal.
constexpr absl::Duration kBusyWait = absl::Milliseconds(2);
constexpr absl::Duration kIdleWait = absl::Milliseconds(50);

// The attributes and the ordering key that every message gets.
absl::StatusOr<pubsub::PubsubMessage> ReadModel(const Arguments& arguments,
                                                const std::string& topic) {
  pubsub::PubsubMessage model;
  for (const std::string& attribute : arguments.Values("attribute")) {
    const size_t equals = attribute.find('=');
    if (equals == std::string::npos || ValidUtf8Length(attribute) < attribute.size()) {
      return absl::InvalidArgumentError(
          absl::StrCat("--attribute is ", Quote(attribute), "; it must be KEY=VALUE, in UTF-8"));
    }
    (*model.mutable_attributes())[attribute.substr(0, equals)] = attribute.substr(equals + 1);
  }
  const std::string key = arguments.Text("ordering-key");
  if (ValidUtf8Length(key) < key.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("--ordering-key is ", Quote(key), "; it must be UTF-8"));
  }
  model.set_ordering_key(key);

  // By the broker's own rules, so that nobody types or pipes lines that cannot be published.
  pubsub::PublishRequest sample;
  sample.set_topic(topic);
  (*sample.add_messages() = model).set_data("x");
  RETURN_IF_ERROR(ReadPublishRequest(sample.SerializeAsString()).status());
  return model;
}

absl::Status AddArgumentsAndFiles(const Arguments& arguments, const std::stop_token& stop,
                                  PublishPipeline& pipeline) {
  int64_t position = 0;
  const auto add = [&](const std::string& data, const std::string& source) {
    if (!data.empty() || arguments.Has("attribute")) return pipeline.Add(data, ++position);
    return absl::InvalidArgumentError(
        absl::StrCat(source, " is empty; a message needs data or an --attribute"));
  };
  for (size_t i = 1; i < arguments.operands.size(); ++i) {
    RETURN_IF_ERROR(add(arguments.operands[i], absl::StrCat("message ", i)));
  }
  const std::string limit = FormatBytes(kMaxMessageBytes) + ", the most that a message holds";
  for (const std::string& path : arguments.Values("file")) {
    ASSIGN_OR_RETURN(Input input, Input::Open(path));
    ASSIGN_OR_RETURN(const std::string data, input.ReadAll(kMaxMessageBytes, limit, stop));
    RETURN_IF_ERROR(add(data, input.name()));
  }
  return absl::OkStatus();
}

// A batch goes out when it is full or the input pauses, so a trickle is as prompt as a flood is
// fast.
absl::Status AddLines(const std::stop_token& stop, PublishPipeline& pipeline,
                      int64_t& empty_lines) {
  ASSIGN_OR_RETURN(Input input, Input::Open("-"));
  if (isatty(STDIN_FILENO) == 1) Note("type one message on each line, and end with Ctrl-D");
  LineSplitter lines(kMaxMessageBytes);
  for (bool more = true; more;) {
    for (absl::Duration wait; !input.WaitUntilReady(wait) && !stop.stop_requested();) {
      RETURN_IF_ERROR(pipeline.Flush());
      wait = pipeline.busy() ? kBusyWait : kIdleWait;
    }
    if (stop.stop_requested()) return absl::CancelledError();
    ASSIGN_OR_RETURN(more, input.ReadSome(lines.buffer()));
    if (!more) lines.EndInput();
    for (;;) {
      ASSIGN_OR_RETURN(const std::optional<absl::string_view> line, lines.Next());
      if (!line) break;
      if (line->empty()) {
        ++empty_lines;
      } else {
        RETURN_IF_ERROR(pipeline.Add(*line, lines.line_number()));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status CheckTopic(Connection& connection, const std::string& name) {
  ASSIGN_OR_RETURN(const bool subscribed, connection.Call(&BrokerClient::HasSubscriptions, name));
  if (subscribed) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Resource topic, connection.Call(&BrokerClient::Get, Kind::kTopic, name));
  if (Retention(topic) == absl::ZeroDuration()) {
    Note(absl::StrCat(ShortName(name), " has no subscription, so nobody will get these messages"));
  }
  return absl::OkStatus();
}

absl::Status Publish(const Arguments& arguments, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Target target, Target::From(arguments));
  ASSIGN_OR_RETURN(const std::string topic, target.Resolve(Kind::kTopic, arguments.operands[0]));
  ASSIGN_OR_RETURN(pubsub::PubsubMessage model, ReadModel(arguments, topic));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(target, stop));
  RETURN_IF_ERROR(CheckTopic(*connection, topic));

  const bool from_lines = arguments.operands.size() == 1 && !arguments.Has("file");
  const bool print_ids = !from_lines || arguments.Has("print-ids");
  Progress progress("published", "message");
  int64_t confirmed = 0;
  int64_t last_position = 0;
  absl::Status printed;
  PublishPipeline pipeline(*connection, topic, std::move(model),
                           [&](const pubsub::PublishResponse& response, int64_t position) {
                             confirmed += response.message_ids_size();
                             last_position = position;
                             if (print_ids && printed.ok()) {
                               printed = Print(absl::StrJoin(response.message_ids(), "\n") + "\n");
                             }
                             progress.Advance(response.message_ids_size());
                           });

  // What was read before a bad line or a signal is still published, so the cut is a clean one.
  int64_t empty_lines = 0;
  const absl::Status read = from_lines ? AddLines(stop, pipeline, empty_lines)
                                       : AddArgumentsAndFiles(arguments, stop, pipeline);
  const absl::Status sent = pipeline.Finish();
  std::string summary =
      absl::StrCat("published ", Counted(confirmed, "message"), " to ", ShortName(topic));
  if (from_lines && confirmed > 0 && !(read.ok() && sent.ok())) {
    absl::StrAppend(&summary, ", up to line ", last_position);
  }
  if (!sent.ok()) summary += "; some later ones may have been published too";
  if (empty_lines > 0) absl::StrAppend(&summary, "; skipped ", Counted(empty_lines, "empty line"));
  if (from_lines || (confirmed > 0 && !(read.ok() && sent.ok()))) Note(summary);
  RETURN_IF_ERROR(sent);
  RETURN_IF_ERROR(read);
  return absl::IsCancelled(printed) ? absl::OkStatus() : printed;
}

}  // namespace

Command PublishCommand() {
  return {.name = "publish",
          .summary = "Publish arguments, files, or the lines of standard input",
          .details =
              "Each MESSAGE and each file is one message, whose id is printed. With neither, each\n"
              "line of standard input is one, without its LF or CRLF; empty lines are skipped.\n"
              "Put -- before a MESSAGE that starts with a dash.",
          .examples = {R"(tidings publish shop/orders '{"order": 1}' -a region=eu)",
                       "tidings publish shop/orders -f photo.jpg",
                       "tidings publish shop/orders --ordering-key customer-7 < orders.jsonl"},
          .operands = {{"TOPIC", Takes::kTopic},
                       {"MESSAGE", Takes::kText, /*optional=*/true, /*repeats=*/true}},
          .flags = {{.name = "file",
                     .letter = 'f',
                     .takes = Takes::kFile,
                     .value_name = "PATH",
                     .help = "A whole file, or - for all of standard input; may be repeated"},
                    {.name = "attribute",
                     .letter = 'a',
                     .takes = Takes::kText,
                     .value_name = "KEY=VALUE",
                     .help = "An attribute for every message; may be repeated"},
                    {.name = "ordering-key",
                     .letter = 'k',
                     .takes = Takes::kText,
                     .value_name = "KEY",
                     .help = "Publish in order, with this ordering key"},
                    {.name = "print-ids", .help = "Print the ids of lines too"}},
          .run = Publish};
}

}  // namespace tidings::cli
