tidings_library(broker_replication
  SOURCES checkpointer.cc raft_core.cc raft_group.cc
  DEPS broker_storage PkgConfig::raft)
