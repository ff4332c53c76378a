tidings_library(broker_cluster
  SOURCES cluster_clock.cc cluster_view.cc disk_room.cc placement.cc
  DEPS broker_peers)
tidings_test(broker_cluster_test SOURCES cluster_clock_test.cc placement_test.cc DEPS broker_cluster)
