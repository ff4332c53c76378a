tidings_library(broker_simulation
  SOURCES client.cc disk_image.cc promises.cc scheduler.cc simulated_broker.cc simulated_disk.cc
          workload.cc
  DEPS broker_api)
tidings_test(broker_simulation_test
  SOURCES disk_fault_test.cc lease_test.cc power_loss_test.cc retention_test.cc
  DEPS broker_simulation)
