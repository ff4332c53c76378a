tidings_library(cli_terminal
  SOURCES console.cc escape.cc figures.cc interrupts.cc pipe.cc progress.cc table.cc
  DEPS operator_loop operator_manifest tidings_common absl::str_format)
