tidings_library(broker_metrics
  SOURCES backlog_board.cc
  DEPS admin_proto broker_catalog broker_shard)
