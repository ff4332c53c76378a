tidings_proto(partition_proto ROOT ${PROJECT_SOURCE_DIR} FILES broker/partition/partition.proto)
tidings_library(broker_partition
  SOURCES archive.cc cursor.cc entry.cc failure_counts.cc offset_set.cc partition.cc
          partition_rows.cc record_sweep.cc stored_leases.cc take_over.cc timed_work.cc
  DEPS broker_filter broker_storage partition_proto ${ROARING_LIBRARY})
tidings_test(broker_partition_test
  SOURCES offset_set_test.cc stored_leases_test.cc
  DEPS broker_partition)
