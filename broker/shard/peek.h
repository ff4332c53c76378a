#pragma once

#include "broker/feed/delivery.h"
#include "broker/partition/partition_rows.h"
#include "broker/shard/record_store.h"

namespace tidings {

// Replies with a subscription's unacked messages from an offset on, up to `most` and one response's
// worth, without leasing them. `available` is 1 if there are more. On the shard's loop.
void Peek(const Partitions& partitions, RecordStore& records, FeedKey key, Offset from,
          int64_t most, Reply<FetchResult> reply, FetchResult so_far = {});

}  // namespace tidings
