tidings_library(broker_node
  SOURCES departure.cc membership.cc node.cc roster_keeper.cc
  DEPS broker_metrics broker_push broker_routing)
