tidings_library(broker_port
  SOURCES client_port.cc listener.cc
  DEPS broker_grpc)
target_link_libraries(broker_port PRIVATE Boost::headers)
