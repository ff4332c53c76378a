#pragma once

#include <map>
#include <optional>
#include <string>

#include "absl/time/time.h"
#include "tidings/v1/admin.pb.h"

namespace tidings::cli {

// What `top` shows of one WatchBacklog stream.
class TopBoard {
 public:
  // An empty `project` stands for all.
  explicit TopBoard(std::string project) : project_(std::move(project)) {}

  void Apply(const v1::BacklogUpdate& update);

  // The largest backlog first, with rates since the frame before, by the broker's clock.
  std::string NextFrame();

 private:
  struct Entry {
    std::optional<v1::RegionBacklog> backlog;
    std::optional<v1::MessageTotals> at_last_frame;
  };

  const std::string project_;
  std::map<std::string, Entry> entries_;
  absl::Time now_;
  absl::Time last_frame_;
};

}  // namespace tidings::cli
