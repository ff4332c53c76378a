#pragma once

#include <map>

#include "broker/catalog/catalog.h"
#include "broker/cluster/cluster_view.h"
#include "broker/peers/links.h"

namespace tidings {

// On the catalog's leader, keeps the roster in step with the brokers that are there: it admits new
// ones, notes who has been away for long, forgets those that have left, and places the groups.
// The catalog's loop owns it.
class RosterKeeper {
 public:
  RosterKeeper(Catalog& catalog, const ClusterView& view, const Links& links)
      : catalog_(catalog), view_(view), links_(links) {}

  void Tick();
  // Declined unless this broker leads the catalog.
  void Resize(uint32_t size, Done done);

 private:
  void Admit(stored::Roster& roster) const;
  void NoteAbsences(stored::Roster& roster);

  Catalog& catalog_;
  const ClusterView& view_;
  const Links& links_;
  std::map<MemberId, absl::Duration> seen_at_;
  bool changing_ = false;
};

}  // namespace tidings
