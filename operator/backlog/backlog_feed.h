#pragma once

#include <functional>

#include "operator/backlog/backlog_table.h"
#include "operator/broker_client/broker_client.h"

namespace tidings {

// Keeps `table` current until the client is stopped. The stream is also the client's health check:
// when it fails, all calls move to a new connection. Blocks. `on_update` runs on this thread after
// each update, so at least four times a second while a broker answers.
void FeedBacklog(BrokerClient& broker, BacklogTable& table,
                 const std::function<void(const BacklogChanges&)>& on_update);

}  // namespace tidings
