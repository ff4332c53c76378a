tidings_library(broker_shard
  SOURCES backlog_reporter.cc feeds.cc feeds_dead_letters.cc feeds_fetch.cc peek.cc record_copier.cc
          record_export.cc record_spans.cc record_store.cc scrubber.cc shard.cc sifter.cc
  DEPS broker_feed broker_replication)
