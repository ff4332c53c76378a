tidings_library(operator_kube
  SOURCES client.cc cluster_config.cc cpprest_transport.cc credentials.cc event_recorder.cc
          instance_name.cc json.cc kubeconfig.cc leader_election.cc leader_label.cc list_watch.cc
          persist.cc scale_client.cc subprocess.cc
  DEPS operator_loop tidings_common nlohmann_json::nlohmann_json)
target_link_libraries(operator_kube PRIVATE cpprestsdk::cpprest OpenSSL::SSL yaml-cpp)
