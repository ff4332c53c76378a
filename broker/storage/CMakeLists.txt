tidings_proto(storage_proto ROOT ${PROJECT_SOURCE_DIR} FILES broker/storage/storage.proto)
tidings_library(broker_storage
  SOURCES database.cc disk.cc frame.cc log_recovery.cc log_writer.cc record_index.cc
          segment_cleaner.cc segments.cc volume.cc
  DEPS broker_runtime storage_proto absl::random_random PkgConfig::rocksdb PkgConfig::xxhash)
