tidings_library(broker_replication
  SOURCES checkpointer.cc election_timer.cc group_recovery.cc member_changes.cc raft_core.cc
          raft_group.cc raft_log.cc refill.cc steering.cc tail_writer.cc waiters.cc
  DEPS broker_cluster PkgConfig::raft)
tidings_test(broker_replication_test
  SOURCES member_changes_test.cc raft_core_test.cc
  DEPS broker_replication)
