tidings_library(operator_broker_client
  SOURCES broker_client.cc open_channel.cc
  DEPS admin_proto operator_loop operator_manifest)
target_link_libraries(operator_broker_client PRIVATE admin_grpc pubsub_grpc)
