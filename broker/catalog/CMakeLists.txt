tidings_proto(catalog_proto ROOT ${PROJECT_SOURCE_DIR} FILES broker/catalog/catalog.proto
  DEPS partition_proto pubsub_proto storage_proto)
tidings_library(broker_catalog
  SOURCES catalog.cc directory.cc expiry.cc plans.cc turns.cc
  DEPS broker_replication broker_rules catalog_proto)
