tidings_library(operator_broker_set
  SOURCES broker_count.cc broker_scaler.cc dead_pods.cc node_zone.cc
  DEPS operator_broker_client operator_kube)
