tidings_library(broker_runtime
  SOURCES event_loop.cc
  DEPS tidings_common absl::any_invocable absl::btree absl::flat_hash_map absl::flat_hash_set)
