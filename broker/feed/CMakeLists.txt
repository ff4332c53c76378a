tidings_library(broker_feed
  SOURCES feed.cc feed_acks.cc feed_failures.cc handout.cc journal.cc lease_table.cc offers.cc
          ordered_lineup.cc ordered_lineup_scan.cc plain_lineup.cc record_cache.cc retry_delays.cc
  DEPS broker_partition)
