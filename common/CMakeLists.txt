tidings_library(tidings_common
  SOURCES check.cc host_port.cc log.cc proto_time.cc quote.cc stop_signal.cc version.cc
  DEPS absl::status absl::statusor absl::strings absl::time protobuf::libprotobuf Threads::Threads)
target_link_libraries(tidings_common PRIVATE nlohmann_json::nlohmann_json spdlog::spdlog)
set_source_files_properties(version.cc PROPERTIES
  COMPILE_DEFINITIONS TIDINGS_VERSION="${PROJECT_VERSION}")

tidings_library(tidings_monitoring
  SOURCES backlog_gauges.cc monitoring_server.cc
  DEPS admin_proto tidings_common PkgConfig::prometheus)
target_link_libraries(tidings_monitoring PRIVATE Boost::headers)

tidings_test(common_test SOURCES common_test.cc monitoring_test.cc DEPS tidings_monitoring)
