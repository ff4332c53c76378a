tidings_proto(keda_proto ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES external_scaler.proto)
tidings_proto(keda_grpc GRPC ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES external_scaler.proto
  DEPS keda_proto)

tidings_library(operator_keda
  SOURCES scaler_server.cc trigger.cc
  DEPS operator_backlog)
target_link_libraries(operator_keda PRIVATE keda_grpc)
