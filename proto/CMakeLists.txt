tidings_proto(google_api_proto ROOT ${GAX_PROTO_ROOT}
  FILES google/api/annotations.proto google/api/client.proto google/api/field_behavior.proto
        google/api/http.proto google/api/launch_stage.proto google/api/resource.proto)
tidings_proto(google_rpc_proto ROOT ${GAX_PROTO_ROOT}
  FILES google/rpc/error_details.proto google/rpc/status.proto)
tidings_proto(pubsub_proto ROOT ${PUBSUB_PROTO_ROOT}
  FILES google/pubsub/v1/pubsub.proto google/pubsub/v1/schema.proto
  DEPS google_api_proto google_rpc_proto)
tidings_proto(pubsub_grpc GRPC ROOT ${PUBSUB_PROTO_ROOT}
  FILES google/pubsub/v1/pubsub.proto
  DEPS pubsub_proto)
tidings_proto(admin_proto ROOT ${CMAKE_CURRENT_SOURCE_DIR}
  FILES tidings/v1/admin.proto
  DEPS pubsub_proto)
tidings_proto(admin_grpc GRPC ROOT ${CMAKE_CURRENT_SOURCE_DIR}
  FILES tidings/v1/admin.proto
  DEPS admin_proto)
