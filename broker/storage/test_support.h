#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <deque>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "broker/storage/log_recovery.h"
#include "broker/storage/log_writer.h"
#include "broker/storage/volume.h"
#include "common/check.h"
#include "common/status_macros.h"

#define ASSERT_OK(expression) ASSERT_EQ((expression), absl::OkStatus())

namespace tidings {

MATCHER_P(IsDataLoss, text, "") {
  return absl::IsDataLoss(arg) && absl::StrContains(arg.message(), text);
}

class TempFolder {
 public:
  TempFolder() { CHECK(mkdtemp(path_.data()) != nullptr); }
  ~TempFolder() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_ = testing::TempDir() + "tidings-storage-XXXXXX";
};

inline void FlipBit(const std::string& path, std::streamoff position) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const int byte = file.seekg(position).get();
  CHECK(file.seekp(position).put(static_cast<char>(byte ^ 1)).good());
}

inline Frame MakeFrame(std::string payload, FrameKind kind = FrameKind::kEntry) {
  return {.kind = kind, .payload = std::make_shared<const std::string>(std::move(payload))};
}

// A volume and its log, opened as a broker opens them, and written on the caller's thread.
class TestLog final : private Executor {
 public:
  static absl::StatusOr<std::unique_ptr<TestLog>> Open(Disk& disk, const Volume::Options& options,
                                                       LogPosition start = {}) {
    ASSIGN_OR_RETURN(std::unique_ptr<Volume> volume, Volume::Open(disk, options));
    std::unique_ptr<TestLog> log(new TestLog(std::move(volume)));
    ASSIGN_OR_RETURN(log->recovered_, RecoverLog(log->volume_->segments(), start));
    RETURN_IF_ERROR(log->writer_.Open(log->recovered_.end));
    return log;
  }

  absl::StatusOr<std::vector<LogPosition>> Append(std::vector<Frame> frames) {
    std::vector<LogPosition> positions;
    writer_.Append(std::move(frames), *this, [&](auto at) { positions = std::move(at); });
    for (; !tasks_.empty(); tasks_.pop_front()) tasks_.front()();
    RETURN_IF_ERROR(failure_);
    return positions;
  }

  std::vector<std::string> RecoveredPayloads() const {
    std::vector<std::string> payloads;
    for (const auto& [frame, at] : recovered_.frames) {
      payloads.push_back(frame.payload ? *frame.payload : "(damaged)");
    }
    return payloads;
  }

  Volume& volume() { return *volume_; }
  const RecoveredLog& recovered() const { return recovered_; }
  LogPosition synced_end() const { return writer_.synced_end(); }

 private:
  explicit TestLog(std::unique_ptr<Volume> volume)
      : volume_(std::move(volume)),
        writer_(volume_->segments(), *this, [this](const auto& status) { failure_ = status; }) {}

  void Post(Task task) override { tasks_.push_back(std::move(task)); }
  void PostAfter(absl::Duration /*delay*/, Task task) override { Post(std::move(task)); }
  absl::Time Now() const override { return {}; }
  absl::Duration Uptime() const override { return {}; }

  std::unique_ptr<Volume> volume_;
  LogWriter writer_;
  RecoveredLog recovered_;
  std::deque<Task> tasks_;
  absl::Status failure_;
};

}  // namespace tidings
