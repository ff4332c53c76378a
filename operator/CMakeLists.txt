# Each folder depends only on those above it.
add_subdirectory(loop)
add_subdirectory(kube)
add_subdirectory(manifest)
add_subdirectory(broker_client)
add_subdirectory(backlog)
add_subdirectory(keda)
add_subdirectory(autoscale)
add_subdirectory(reconcile)
add_subdirectory(broker_set)

tidings_program(tidings-operator
  SOURCES main.cc options.cc
  DEPS operator_broker_set operator_keda operator_reconcile CLI11::CLI11)

tidings_test(operator_test
  SOURCES autoscale/replica_planner_test.cc backlog/backlog_table_test.cc
          broker_set/broker_count_test.cc broker_set/dead_pods_test.cc keda/trigger_test.cc
          kube/client_test.cc kube/kubeconfig_test.cc loop/work_queue_test.cc
          manifest/manifest_test.cc reconcile/plan_test.cc
  DEPS operator_broker_set operator_keda operator_reconcile)
