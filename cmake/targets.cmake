# How our own libraries, programs and tests are declared.

function(_tidings_configure name)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  if(TIDINGS_FUZZ)
    target_compile_options(${name} PRIVATE -O1 -gline-tables-only -fno-omit-frame-pointer
      -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
    # As in a release. Beast 1.74 asserts wrongly when an empty chunked body arrives in pieces.
    target_compile_definitions(${name} PRIVATE BOOST_DISABLE_ASSERTS)
  else()
    target_compile_options(${name} PRIVATE -Wall -Wextra -Werror)
  endif()
endfunction()

# tidings_library(NAME SOURCES file... DEPS target...)
function(tidings_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEPS")
  add_library(${name} STATIC ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC ${arg_DEPS})
  _tidings_configure(${name})
endfunction()

# tidings_program(NAME SOURCES file... DEPS target...)
function(tidings_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEPS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_DEPS})
  _tidings_configure(${name})
endfunction()

# tidings_test(NAME SOURCES file... DEPS target...): a GoogleTest program that CTest runs.
function(tidings_test name)
  if(NOT BUILD_TESTING)
    return()
  endif()
  tidings_program(${ARGV})
  target_link_libraries(${name} PRIVATE GTest::gmock_main rapidcheck)
  # Test code is large and runs briefly, so it is not worth optimising.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

# tidings_proto(NAME [GRPC] ROOT dir FILES relative.proto... DEPS target...)
# Generates messages, or with GRPC only the service code, so that the core never sees gRPC.
function(tidings_proto name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GRPC" "ROOT" "FILES;DEPS")
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  if(arg_GRPC)
    set(suffix .grpc.pb)
    set(generator --grpc_out=${out} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
    list(APPEND arg_DEPS PkgConfig::grpc)
  else()
    set(suffix .pb)
    set(generator --cpp_out=${out})
  endif()
  # protobuf's own folder precedes Google's packages, which ship newer copies of its files.
  set(roots ${Protobuf_INCLUDE_DIRS} ${GOOGLE_PROTO_ROOTS} ${PROJECT_SOURCE_DIR}/proto ${arg_ROOT})
  list(TRANSFORM roots PREPEND -I)
  foreach(file IN LISTS arg_FILES)
    string(REGEX REPLACE "\\.proto$" ${suffix} stem ${out}/${file})
    add_custom_command(
      OUTPUT ${stem}.cc ${stem}.h
      COMMAND protobuf::protoc ${roots} ${generator} ${file}
      DEPENDS ${arg_ROOT}/${file}
      VERBATIM)
    list(APPEND sources ${stem}.cc)
  endforeach()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} SYSTEM PUBLIC ${out})
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf ${arg_DEPS})
  target_compile_options(${name} PRIVATE -Wno-deprecated-declarations)
endfunction()
