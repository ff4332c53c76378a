#pragma once

#include <cstdlib>
#include <string>

namespace tidings {

// The seeds that a random test runs. The environment can make it a soak, or pick one seed.
struct Seeds {
  explicit Seeds(int usual_count)
      : first(NumberFrom("TIDINGS_FIRST_SEED", 0)),
        count(NumberFrom("TIDINGS_SIMULATION_SEEDS", usual_count)) {}

  static int NumberFrom(const char* variable, int otherwise) {
    const char* text = std::getenv(variable);
    return text == nullptr ? otherwise : std::stoi(text);
  }

  // A single seed shows what the brokers log.
  const char* LogLevel() const { return count == 1 ? "debug" : "error"; }

  int first;
  int count;
};

}  // namespace tidings
