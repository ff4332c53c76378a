pkg_check_modules(re2 REQUIRED IMPORTED_TARGET GLOBAL re2)

tidings_library(broker_rules
  SOURCES delivery_rules.cc labels.cc names.cc paging.cc publish_request.cc push_rules.cc
          redelivery_rules.cc snapshot_rules.cc subscription_rules.cc supported_fields.cc
          time_rules.cc topic_rules.cc update_mask.cc
  DEPS broker_filter pubsub_proto tidings_common)
target_link_libraries(broker_rules PRIVATE PkgConfig::re2)

tidings_test(broker_rules_test
  SOURCES compatibility_test.cc delivery_rules_test.cc delivery_settings_test.cc
          publish_request_test.cc resource_rules_test.cc
  DEPS broker_rules)
set_source_files_properties(compatibility_test.cc PROPERTIES
  COMPILE_DEFINITIONS COMPATIBILITY_PAGE="${PROJECT_SOURCE_DIR}/docs/compatibility.md")
