tidings_library(operator_manifest
  SOURCES duration.cc field_reader.cc manifest.cc nearest_name.cc resource.cc
  DEPS pubsub_proto tidings_common nlohmann_json::nlohmann_json)
