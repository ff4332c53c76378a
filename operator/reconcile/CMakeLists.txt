# The decisions alone, which the CLI takes too, without Kubernetes.
tidings_library(operator_plan
  SOURCES manifest_status.cc plan.cc
  DEPS admin_proto operator_manifest)

tidings_library(operator_reconcile
  SOURCES controller.cc manifest_cache.cc manifest_object.cc reconciler.cc uninstall.cc
  DEPS operator_autoscale operator_broker_client operator_kube operator_plan)
