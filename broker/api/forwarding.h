#pragma once

#include "broker/api/call.h"
#include "broker/routing/catalog_calls.h"

namespace tidings {

// Makes these run on the catalog's leader, whichever broker is called. Call it once.
Handlers AtCatalogLeader(CatalogCalls& catalog, Handlers handlers);

// Makes these wait until this broker's directory has caught up.
Handlers AfterCatchingUp(CatalogCalls& catalog, Handlers handlers);

// Makes these run at once, but try again after catching up if they refuse the call with NOT_FOUND.
// So they need the catalog's leader only for a resource that this broker has not heard of.
Handlers CatchingUpIfNotFound(CatalogCalls& catalog, Handlers handlers);

}  // namespace tidings
