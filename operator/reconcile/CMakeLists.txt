tidings_library(operator_reconcile
  SOURCES controller.cc manifest_cache.cc manifest_object.cc manifest_status.cc plan.cc
          reconciler.cc uninstall.cc
  DEPS operator_autoscale operator_broker_client operator_kube operator_manifest)
