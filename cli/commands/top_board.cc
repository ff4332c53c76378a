#include "cli/commands/top_board.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "cli/client/backlog_figures.h"
#include "cli/files/resource_name.h"
#include "cli/terminal/figures.h"
#include "cli/terminal/table.h"
#include "common/proto_time.h"

namespace tidings::cli {
namespace {

using Totals = v1::MessageTotals;

constexpr std::array kRated = {&Totals::received, &Totals::acked, &Totals::dead_lettered,
                               &Totals::expired};

Row Figures(const v1::RegionBacklog& backlog, const std::optional<Totals>& before,
            absl::Duration elapsed, absl::Time now) {
  Row row = {FormatCount(backlog.messages()), FormatBytes(backlog.bytes()),
             FormatOldest(backlog, now), FormatCount(backlog.leased_messages()),
             FormatCount(backlog.delayed_messages())};
  const auto growth = [&](auto total) { return (backlog.totals().*total)() - (*before.*total)(); };
  // A total falls only when the subscription was made again.
  const bool comparable =
      before && elapsed > absl::ZeroDuration() &&
      std::ranges::all_of(kRated, [&](auto total) { return growth(total) >= 0; });
  for (const auto total : kRated) {
    row.push_back(comparable ? FormatRate(growth(total) / absl::ToDoubleSeconds(elapsed)) : "");
  }
  return row;
}

}  // namespace

void TopBoard::Apply(const v1::BacklogUpdate& update) {
  now_ = FromProto(update.time());
  for (const std::string& name : update.removed()) entries_.erase(name);
  for (const v1::SubscriptionBacklog& backlog : update.changed()) {
    if (!project_.empty() && SplitName(backlog.subscription()).project != project_) continue;
    entries_[backlog.subscription()].backlog = SumRegions(backlog);
  }
}

std::string TopBoard::NextFrame() {
  const Row headings = {"SUBSCRIPTION", "BACKLOG", "SIZE",  "OLDEST", "LEASED",
                        "DELAYED",      "IN/s",    "ACK/s", "DEAD/s", "EXPIRED/s"};
  const absl::Duration elapsed = now_ - std::exchange(last_frame_, now_);
  std::multimap<int64_t, Row, std::greater<>> by_backlog;
  int64_t messages = 0;
  for (auto& [name, entry] : entries_) {
    const auto& backlog = entry.backlog;
    Row row = backlog ? Figures(*backlog, entry.at_last_frame, elapsed, now_)
                      : Row(headings.size() - 1, "?");
    row.insert(row.begin(), ShortName(name, project_));
    by_backlog.emplace(backlog ? backlog->messages() : INT64_MAX, std::move(row));
    messages += backlog ? backlog->messages() : 0;
    entry.at_last_frame = backlog ? std::optional(backlog->totals()) : std::nullopt;
  }
  std::vector<Row> rows = {headings};
  for (auto& [backlog, row] : by_backlog) rows.push_back(std::move(row));
  return absl::StrCat(absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", now_, absl::UTCTimeZone()), "  ",
                      Counted(entries_.size(), "subscription"), ", ",
                      Counted(messages, "unacknowledged message"), "\n",
                      FormatTable(std::move(rows)));
}

}  // namespace tidings::cli
