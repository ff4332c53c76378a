#include "cli/commands/redrive_batches.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "absl/strings/match.h"
#include "common/proto_time.h"

namespace tidings::cli {
namespace {

void Restore(pubsub::PubsubMessage& message) {
  message.clear_message_id();
  message.clear_publish_time();
  auto& attributes = *message.mutable_attributes();
  for (auto each = attributes.begin(); each != attributes.end();) {
    each = absl::StartsWith(each->first, "CloudPubSubDeadLetter") ? attributes.erase(each)
                                                                  : std::next(each);
  }
}

}  // namespace

std::vector<RedriveBatch> BatchForRedrive(std::vector<pubsub::PubsubMessage> letters,
                                          const std::string& topic) {
  // A subscription without ordering may deliver in any order.
  std::vector<size_t> order(letters.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](size_t i) { return FromProto(letters[i].publish_time()); });

  std::vector<RedriveBatch> batches;
  std::map<std::string, size_t> batch_of_key;
  for (const size_t i : order) {
    const auto [entry, added] = batch_of_key.try_emplace(letters[i].ordering_key(), batches.size());
    if (added) batches.emplace_back().request.set_topic(topic);
    RedriveBatch& batch = batches[entry->second];
    Restore(letters[i]);
    *batch.request.add_messages() = std::move(letters[i]);
    batch.sources.push_back(i);
  }
  return batches;
}

}  // namespace tidings::cli
