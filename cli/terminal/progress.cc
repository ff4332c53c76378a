#include "cli/terminal/progress.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/terminal/console.h"
#include "cli/terminal/figures.h"
#include "operator/loop/clock.h"

namespace tidings::cli {
namespace {

constexpr absl::Duration kFirstReport = absl::Seconds(1);
constexpr absl::Duration kTerminalInterval = absl::Milliseconds(200);
constexpr absl::Duration kLogInterval = absl::Seconds(5);

}  // namespace

Progress::Progress(std::string verb, std::string noun, std::optional<int64_t> total)
    : verb_(std::move(verb)),
      noun_(std::move(noun)),
      total_(total),
      start_(MonotonicNow()),
      next_report_(start_ + kFirstReport) {}

Progress::~Progress() { ShowTransient(""); }

void Progress::Advance(int64_t count) {
  const std::lock_guard lock(mutex_);
  done_ += count;
  const absl::Time now = MonotonicNow();
  if (now < next_report_ || done_ == total_) return;
  next_report_ = now + (NotesGoToTerminal() ? kTerminalInterval : kLogInterval);

  const std::string text = absl::StrCat(
      verb_, " ", total_ ? FormatCount(done_) + " of " : "", Counted(total_.value_or(done_), noun_),
      " so far, ", FormatRate(done_ / absl::ToDoubleSeconds(now - start_)), " a second");
  if (NotesGoToTerminal()) {
    ShowTransient(text);
  } else {
    Note(text);
  }
}

}  // namespace tidings::cli
