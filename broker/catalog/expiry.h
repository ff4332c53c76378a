#pragma once

#include "broker/catalog/catalog.h"
#include "broker/catalog/directory.h"
#include "broker/runtime/executor.h"

namespace tidings {

// Deletes expired snapshots, and the subscriptions that have been idle on every broker for their
// expiration policy's ttl. The catalog's leader does that, and the others tell it what they use.
// The catalog's loop owns it.
class ResourceExpiry {
 public:
  ResourceExpiry(Catalog& catalog, Directory& directory, Links& links, const ClusterView& view,
                 const ClusterClock& clock);

 private:
  void SweepLater();
  void Sweep();
  void ReportUses();

  Catalog& catalog_;
  Directory& directory_;
  Links& links_;
  const ClusterView& view_;
  const ClusterClock& clock_;
};

}  // namespace tidings
