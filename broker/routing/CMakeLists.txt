tidings_library(broker_routing
  SOURCES ack_id.cc delivery_router.cc dispatcher.cc publish_router.cc
  DEPS broker_catalog broker_shard)
tidings_test(broker_routing_test SOURCES ack_id_test.cc DEPS broker_routing)
