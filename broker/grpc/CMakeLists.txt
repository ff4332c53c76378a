tidings_library(broker_grpc
  SOURCES buffers.cc grpc_server.cc grpc_stream.cc
  DEPS google_rpc_proto tidings_common PkgConfig::grpc ${GRPC_REFLECTION_LIBRARY})
target_link_libraries(broker_grpc PRIVATE broker_inflate)
