pkg_check_modules(libyaml REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)

tidings_library(cli_files
  SOURCES documents.cc encoding.cc input.cc json_events.cc line_splitter.cc manifest_files.cc
          manifest_writer.cc node_builder.cc resource_name.cc yaml_events.cc yaml_scalar.cc
          yaml_writer.cc
  DEPS cli_terminal operator_manifest)
target_link_libraries(cli_files PRIVATE PkgConfig::libyaml)
