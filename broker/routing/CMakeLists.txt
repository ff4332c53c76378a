tidings_library(broker_routing
  SOURCES ack_id.cc delivery_router.cc dispatcher.cc publish_router.cc
  DEPS broker_catalog broker_shard)
