tidings_library(broker_metrics
  SOURCES backlog_board.cc cluster_metrics.cc cluster_report.cc
  DEPS admin_proto broker_catalog broker_shard PkgConfig::prometheus)
