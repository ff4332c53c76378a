# Google's .proto files (Apache-2.0) come from two of its npm packages, pinned by content.

function(_fetch_npm_protos package version sha256 result)
  string(REGEX REPLACE "^@" "" stem ${package}-${version})
  string(REPLACE "/" "-" stem ${stem})
  set(folder ${PROJECT_BINARY_DIR}/google-protos/${stem})
  set(${result} ${folder}/package/build/protos PARENT_SCOPE)
  if(EXISTS ${folder}/unpacked)
    return()
  endif()
  find_program(NPM npm REQUIRED)
  file(MAKE_DIRECTORY ${folder})
  execute_process(COMMAND ${NPM} pack --silent ${package}@${version}
    WORKING_DIRECTORY ${folder} OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  file(SHA256 ${folder}/${stem}.tgz actual)
  if(NOT actual STREQUAL sha256)
    message(FATAL_ERROR "${package}@${version} has SHA-256 ${actual}; expected ${sha256}")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${folder}/${stem}.tgz DESTINATION ${folder} TOUCH)
  file(TOUCH ${folder}/unpacked)
endfunction()

_fetch_npm_protos(@google-cloud/pubsub-api 0.7.0
  65a1af75be3bc38c3d10fbdc06f667f4763d57bb3fe12fd496c85c611926af8e PUBSUB_PROTO_ROOT)
_fetch_npm_protos(google-gax 6.18.1
  89629a2b4049f5028d6967c5dcf3ba89c8caf8734f1b724cd1eacc3e02eb0fd3 GAX_PROTO_ROOT)
set(GOOGLE_PROTO_ROOTS ${PUBSUB_PROTO_ROOT} ${GAX_PROTO_ROOT})
