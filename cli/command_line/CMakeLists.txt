tidings_library(cli_command_line
  SOURCES command.cc completer.cc parser.cc
  DEPS operator_manifest tidings_common)
target_link_libraries(cli_command_line PRIVATE CLI11::CLI11)
