tidings_library(operator_backlog
  SOURCES backlog_feed.cc backlog_table.cc
  DEPS operator_broker_client operator_loop tidings_monitoring)
