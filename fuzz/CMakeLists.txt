# tidings_fuzzer(NAME [SOURCES file...] DEPS target...): the libFuzzer program of NAME_fuzz.cc.
# SOURCES are files of the broker whose libraries would bring in much more. The usual build only
# compiles the target's own file, which keeps it in step with the code and in sight of clang-tidy.
function(tidings_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEPS")
  if(TIDINGS_FUZZ)
    list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/broker/)
    tidings_program(${name}_fuzz SOURCES ${name}_fuzz.cc ${arg_SOURCES} DEPS ${arg_DEPS})
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer,address,undefined)
  else()
    tidings_library(${name}_fuzz SOURCES ${name}_fuzz.cc DEPS ${arg_DEPS})
    target_compile_options(${name}_fuzz PRIVATE -O0)
  endif()
endfunction()

tidings_fuzzer(ack_id SOURCES routing/ack_id.cc
  DEPS partition_proto storage_proto tidings_common PkgConfig::xxhash)
tidings_fuzzer(filter DEPS broker_filter pubsub_proto)
tidings_fuzzer(http DEPS broker_rest)
tidings_fuzzer(packet SOURCES tcp/packet_codec.cc DEPS tidings_common PkgConfig::xxhash)
tidings_fuzzer(publish SOURCES rules/names.cc rules/publish_request.cc
  DEPS broker_filter pubsub_proto)
tidings_fuzzer(transcoder DEPS broker_rest simdjson::simdjson)
