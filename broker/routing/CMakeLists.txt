tidings_library(broker_routing
  SOURCES ack_id.cc catalog_calls.cc dead_letters.cc delivery_router.cc dispatcher.cc
          feed_relay.cc publish_router.cc shard_wire.cc shards.cc
  DEPS broker_catalog broker_shard)
tidings_test(broker_routing_test SOURCES ack_id_test.cc DEPS broker_routing)
