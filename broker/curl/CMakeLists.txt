tidings_library(broker_curl
  SOURCES address_guard.cc connection_pool.cc curl_client.cc host_names.cc ip_address.cc
          transfer.cc trusted_roots.cc
  DEPS broker_tcp)
target_link_libraries(broker_curl PRIVATE CURL::libcurl OpenSSL::SSL)
tidings_test(broker_curl_test SOURCES curl_test.cc DEPS broker_curl)
