tidings_library(cli_client
  SOURCES backlog_figures.cc connection.cc leases.cc parallel.cc publish_pipeline.cc target.cc
  DEPS cli_command_line cli_files cli_terminal operator_broker_client)
