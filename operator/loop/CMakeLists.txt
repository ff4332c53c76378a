tidings_library(operator_loop
  SOURCES backoff.cc clock.cc work_queue.cc
  DEPS absl::time Threads::Threads)
