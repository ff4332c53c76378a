tidings_library(broker_port
  SOURCES client_port.cc listener.cc rest_server.cc
  DEPS broker_grpc broker_rest)
target_link_libraries(broker_port PRIVATE Boost::headers)

tidings_test(broker_port_test SOURCES rest_server_test.cc DEPS broker_port)
