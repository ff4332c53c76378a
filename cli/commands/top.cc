#include "absl/strings/str_cat.h"
#include "cli/client/connection.h"
#include "cli/commands/commands.h"
#include "cli/commands/top_board.h"
#include "cli/terminal/console.h"
#include "common/status_macros.h"
#include "operator/loop/clock.h"

namespace tidings::cli {
namespace {

constexpr absl::Duration kShortestInterval = absl::Milliseconds(250);  // The broker's heartbeat.

absl::Status Show(const std::string& frame, const std::stop_token& stop) {
  return OutputIsTerminal() ? PrintScreen(frame) : PrintRecords({frame, "\n"}, stop).status;
}

// Shows frames from one stream. Returns OK once it has given some, so that each outage has the
// whole timeout.
absl::Status Watch(BrokerClient& client, const std::string& project, absl::Duration interval,
                   const std::stop_token& stop, int64_t& frames_left) {
  TopBoard board(project);
  std::stop_source finish;
  const std::stop_callback on_stop(stop, [&] { finish.request_stop(); });
  absl::Time next_frame = absl::InfinitePast();
  absl::Status shown;
  absl::Status end = client.WatchBacklog(
      [&](const v1::BacklogUpdate& update) {
        board.Apply(update);
        // An update that comes a moment early is better than the next, which is much too late.
        const absl::Time now = MonotonicNow();
        if (now < next_frame - kShortestInterval / 10 || finish.stop_requested()) return;
        next_frame = now + interval;
        shown = Show(board.NextFrame(), stop);
        if (--frames_left == 0 || !shown.ok()) finish.request_stop();
      },
      finish.get_token());
  if (frames_left == 0 || !shown.ok()) return shown;
  if (stop.stop_requested()) return absl::CancelledError();
  if (next_frame == absl::InfinitePast()) return end;
  return Show(absl::StrCat("The backlog is unknown: ", end.message(), "\n"), stop);
}

absl::Status Top(const Arguments& arguments, const std::stop_token& stop) {
  const absl::Duration interval = arguments.Duration("interval");
  if (interval < kShortestInterval) {
    return absl::InvalidArgumentError(absl::StrCat("--interval is ", arguments.Text("interval"),
                                                   "; it must be at least ",
                                                   absl::FormatDuration(kShortestInterval)));
  }
  ASSIGN_OR_RETURN(const Target target, Target::From(arguments));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(target, stop));
  const std::string project = arguments.Has("namespace") ? target.project : "";
  int64_t frames_left = arguments.Has("frames") ? arguments.Count("frames") : INT64_MAX;
  while (frames_left > 0) {
    RETURN_IF_ERROR(connection->Call(&Watch, project, interval, stop, frames_left));
  }
  return absl::OkStatus();
}

}  // namespace

Command TopCommand() {
  return {.name = "top",
          .summary = "Show every subscription's backlog, age and rates, live",
          .details =
              "It covers every project unless -n is given. Into a pipe or a file it prints one\n"
              "plain frame after another. A figure that is unknown shows as ?.",
          .examples = {"tidings top", "tidings top -n shop --interval 5s --frames 2 > backlog.txt"},
          .flags = {{.name = "interval",
                     .takes = Takes::kDuration,
                     .value_name = "DURATION",
                     .help = "The time between frames",
                     .default_value = "1s"},
                    {.name = "frames",
                     .takes = Takes::kCount,
                     .value_name = "N",
                     .help = "Stop after this many; rates start with the second"}},
          .streams = true,
          .run = Top};
}

}  // namespace tidings::cli
