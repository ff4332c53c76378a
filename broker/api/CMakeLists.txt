tidings_library(broker_api
  SOURCES ack_batch.cc change_handlers.cc cluster_handlers.cc deadline.cc delivery_wire.cc forwarding.cc
          handlers.cc lookup_handlers.cc message_handlers.cc peek.cc streaming_pull.cc watch_backlog.cc
  DEPS broker_node)
