tidings_library(bench_ledger SOURCES ledger.cc payloads.cc DEPS tidings_common)

tidings_program(tidings-bench
  SOURCES cluster.cc main.cc measure.cc pubsub_driver.cc report.cc server_process.cc
  DEPS absl::str_format admin_grpc bench_ledger CLI11::CLI11 PkgConfig::re2 pubsub_grpc)

tidings_test(bench_test SOURCES ledger_test.cc DEPS bench_ledger)
