tidings_library(broker_shard
  SOURCES backlog_reporter.cc feed.cc feeds.cc lease_table.cc offers.cc record_cache.cc
          record_copier.cc record_export.cc record_store.cc scrubber.cc shard.cc
  DEPS broker_partition broker_replication)
