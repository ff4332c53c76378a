#pragma once

#include "broker/api/call.h"
#include "broker/routing/catalog_calls.h"

namespace tidings {

// Makes these run on the catalog's leader, whichever broker is called. Call it once.
Handlers AtCatalogLeader(CatalogCalls& catalog, Handlers handlers);

// Makes these wait until this broker's directory has caught up.
Handlers AfterCatchingUp(CatalogCalls& catalog, Handlers handlers);

// Whether a refusal may be due to a change that this broker has yet to hear of.
inline bool MayBeStale(const absl::Status& status) {
  return absl::IsNotFound(status) || absl::IsFailedPrecondition(status);
}

// Makes these run at once, but try again after catching up if their refusal MayBeStale. So they
// need the catalog's leader only then.
Handlers CatchingUpIfStale(CatalogCalls& catalog, Handlers handlers);

}  // namespace tidings
