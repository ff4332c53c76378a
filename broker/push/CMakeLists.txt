tidings_library(broker_push
  SOURCES failure_log.cc pace.cc push_budget.cc push_metrics.cc push_request.cc pusher.cc pushers.cc
  DEPS broker_routing PkgConfig::prometheus)
target_link_libraries(broker_push PRIVATE nlohmann_json::nlohmann_json)
tidings_test(broker_push_test SOURCES push_test.cc DEPS broker_push)
