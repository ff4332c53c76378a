#pragma once

#include <string>
#include <vector>

#include "operator/manifest/resource.h"

namespace tidings::cli {

struct RedriveBatch {
  pubsub::PublishRequest request;
  std::vector<size_t> sources;  // Where each of its messages was among the dead letters.
};

// The dead letters of one Pull as they were first published: a request for each ordering key, with
// its messages in the order in which they reached the dead-letter topic.
std::vector<RedriveBatch> BatchForRedrive(std::vector<pubsub::PubsubMessage> letters,
                                          const std::string& topic);

}  // namespace tidings::cli
