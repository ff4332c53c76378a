#pragma once

namespace tidings {

// Holds back SIGTERM and SIGINT, and ignores SIGPIPE. Call it before any thread starts.
void BlockStopSignals();

// Returns once SIGTERM or SIGINT has come.
void WaitForStopSignal();

}  // namespace tidings
