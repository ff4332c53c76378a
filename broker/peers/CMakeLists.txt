tidings_proto(peers_proto ROOT ${PROJECT_SOURCE_DIR} FILES broker/peers/peers.proto
  DEPS storage_proto)
tidings_library(broker_peers SOURCES links.cc DEPS broker_storage peers_proto)
