tidings_proto(storage_proto ROOT ${PROJECT_SOURCE_DIR} FILES broker/storage/storage.proto)
tidings_library(broker_storage
  SOURCES ballast.cc database.cc disk.cc frame.cc log_recovery.cc log_writer.cc patient_disk.cc
          record_index.cc record_writer.cc segment_cleaner.cc segments.cc volume.cc
  DEPS broker_runtime storage_proto absl::random_random PkgConfig::rocksdb PkgConfig::xxhash)
# The simulated disk needs nothing but this folder, whereas its library needs the whole broker.
tidings_test(broker_storage_test
  SOURCES crash_test.cc log_test.cc patient_disk_test.cc volume_test.cc
          ../simulation/disk_image.cc ../simulation/simulated_disk.cc
  DEPS broker_storage)
