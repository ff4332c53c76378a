# Each folder depends only on those above it.
add_subdirectory(terminal)
add_subdirectory(files)
add_subdirectory(command_line)
add_subdirectory(client)
add_subdirectory(commands)

tidings_program(tidings SOURCES main.cc DEPS cli_commands)

tidings_test(cli_test
  SOURCES commands/commands_test.cc files/files_test.cc terminal/terminal_test.cc
  DEPS cli_commands)
