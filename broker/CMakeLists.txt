# A folder may use only those above it.
add_subdirectory(runtime)
add_subdirectory(filter)
add_subdirectory(rules)
add_subdirectory(storage)
add_subdirectory(peers)
add_subdirectory(cluster)
add_subdirectory(partition)
add_subdirectory(replication)
add_subdirectory(shard)
add_subdirectory(catalog)
add_subdirectory(routing)
add_subdirectory(push)
add_subdirectory(metrics)
add_subdirectory(node)
add_subdirectory(api)
add_subdirectory(rest)
add_subdirectory(grpc)
add_subdirectory(port)
add_subdirectory(tcp)
add_subdirectory(curl)
if(BUILD_TESTING)
  add_subdirectory(simulation)
endif()

tidings_program(tidings-broker
  SOURCES cluster_flags.cc flags.cc main.cc push_setup.cc
  DEPS broker_api broker_curl broker_port broker_tcp tidings_monitoring absl::cleanup
       absl::synchronization CLI11::CLI11)
