cmake_minimum_required(VERSION 3.25)
project(tidings VERSION 0.1.0 LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests and the benchmark" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Line tables make profiles and crash reports readable, at little cost in build time.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")

include(cmake/dependencies.cmake)
include(cmake/google_protos.cmake)
include(cmake/targets.cmake)

add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(broker)
add_subdirectory(operator)
add_subdirectory(cli)
if(BUILD_TESTING)
  add_subdirectory(e2e/bench)
endif()
