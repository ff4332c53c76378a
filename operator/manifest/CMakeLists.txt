tidings_library(operator_manifest
  SOURCES duration.cc manifest.cc manifest_fields.cc nearest_name.cc resource.cc
  DEPS pubsub_proto tidings_common nlohmann_json::nlohmann_json)
