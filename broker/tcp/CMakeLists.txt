tidings_library(broker_tcp
  SOURCES acceptor.cc name_lookup.cc outgoing_connection.cc packet_codec.cc tcp_network.cc
  DEPS tidings_common absl::flat_hash_map PkgConfig::xxhash)
target_link_libraries(broker_tcp PRIVATE Boost::headers)
tidings_test(broker_tcp_test SOURCES packet_codec_test.cc tcp_network_test.cc DEPS broker_tcp)
