tidings_library(bench_ledger SOURCES ledger.cc payloads.cc DEPS tidings_common)

tidings_program(tidings-bench
  SOURCES cli_driver.cc cluster.cc features.cc main.cc measure.cc pubsub_driver.cc push_driver.cc
          report.cc rest_driver.cc server_process.cc stream_subscriber.cc
  DEPS absl::flat_hash_map absl::str_format admin_grpc bench_ledger Boost::headers CLI11::CLI11
       CURL::libcurl PkgConfig::re2 pubsub_grpc simdjson::simdjson)

tidings_test(bench_test SOURCES ledger_test.cc DEPS bench_ledger)
