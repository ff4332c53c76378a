tidings_library(operator_autoscale
  SOURCES autoscaler.cc replica_planner.cc
  DEPS operator_backlog operator_kube operator_manifest)
