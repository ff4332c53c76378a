# broker_rules are pure functions. With them, input is checked before anything is sent.
tidings_library(cli_commands
  SOURCES api_json.cc apply.cc apply_plan.cc commands.cc completion.cc consumer.cc delete.cc get.cc
          manifest_input.cc message_format.cc peek.cc problems.cc publish.cc pull.cc redrive.cc
          redrive_batches.cc resource_tables.cc seek.cc status.cc tail.cc top.cc top_board.cc
  DEPS broker_rules cli_client operator_plan)
