tidings_library(broker_simulation
  SOURCES client.cc cluster_load.cc cluster_run.cc consumer.cc delivery_history.cc disk_image.cc
          feature_load.cc features.cc history.cc nemesis.cc promises.cc replica_check.cc
          scheduler.cc simulated_broker.cc simulated_cluster.cc simulated_disk.cc
          simulated_network.cc workload.cc
  DEPS broker_api)
tidings_test(broker_simulation_test
  SOURCES disk_fault_test.cc filtered_seek_test.cc lease_test.cc ordering_test.cc
          power_loss_test.cc push_test.cc retention_test.cc retry_test.cc
  DEPS broker_simulation)
tidings_test(broker_model_test
  SOURCES model/model_checks.cc model/model_run.cc model/model_test.cc model/subscription_model.cc
  DEPS broker_simulation)
tidings_test(broker_cluster_simulation_test
  SOURCES any_broker_test.cc cluster_fault_test.cc new_leader_test.cc outage_test.cc
          planted_bug_test.cc planted_feature_bug_test.cc volume_loss_test.cc
  DEPS broker_simulation)
