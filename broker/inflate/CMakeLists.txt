tidings_library(broker_inflate SOURCES inflate.cc DEPS tidings_common)
target_link_libraries(broker_inflate PRIVATE absl::cleanup ZLIB::ZLIB)
