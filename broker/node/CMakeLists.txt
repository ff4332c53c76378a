tidings_library(broker_node SOURCES node.cc DEPS broker_metrics broker_routing)
