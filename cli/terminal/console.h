#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

// Standard output and standard error. Results go to the first and all else to the second. Whatever
// reaches a terminal through here is escaped; a pipe or a file gets results exactly. Thread-safe.

namespace tidings::cli {

bool OutputIsTerminal();
bool NotesGoToTerminal();

// CANCELLED if the reader has gone.
absl::Status Print(absl::string_view text);

struct Printed {
  size_t records = 0;  // That were written whole.
  absl::Status status;
};

// Gives up with CANCELLED if `stop` comes while the reader is not reading.
Printed PrintRecords(const std::vector<std::string>& records, const std::stop_token& stop);

// Like PrintRecords, for what exists nowhere else afterwards. A record counts only once a file has
// it on the disk, or a pipe's reader has taken it.
Printed HandOverRecords(const std::vector<std::string>& records, const std::stop_token& stop);

// Replaces what the terminal shows with as much of `text` as fits.
absl::Status PrintScreen(absl::string_view text);

// Writes "tidings: TEXT" as one line.
void Note(absl::string_view text);

// On a terminal, shows a line until the next output of any kind. "" removes it.
void ShowTransient(absl::string_view text);

}  // namespace tidings::cli
