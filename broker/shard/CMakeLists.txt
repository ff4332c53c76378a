tidings_library(broker_shard
  SOURCES backlog_reporter.cc feed.cc feeds.cc lease_table.cc record_cache.cc record_store.cc
          shard.cc
  DEPS broker_partition broker_replication)
