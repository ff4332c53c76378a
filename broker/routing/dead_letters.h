#pragma once

#include "broker/catalog/directory.h"
#include "broker/feed/delivery.h"
#include "broker/routing/catalog_calls.h"
#include "broker/routing/publish_router.h"

namespace tidings {

// Publishes a subscription's dead letters as new messages that name their source. Thread-safe.
class DeadLetters {
 public:
  DeadLetters(const Directory& directory, CatalogCalls& catalog, PublishRouter& publishes)
      : directory_(directory), catalog_(catalog), publishes_(publishes) {}

  // A DeadLetterSink.
  void Forward(const stored::DeliveryPolicy::DeadLetter& policy, const Leased& letters, Done done);

 private:
  void Publish(const stored::DeliveryPolicy::DeadLetter& policy, const Leased& letters, Done done);

  const Directory& directory_;
  CatalogCalls& catalog_;
  PublishRouter& publishes_;
};

}  // namespace tidings
