#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define RETURN_IF_ERROR(expression)                           \
  do {                                                        \
    if (absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                         \
    }                                                         \
  } while (false)

// ASSIGN_OR_RETURN(auto file, Open(path)) unwraps an absl::StatusOr or returns its error.
#define ASSIGN_OR_RETURN(target, expression) \
  TIDINGS_ASSIGN_OR_RETURN(TIDINGS_CONCAT(result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TIDINGS_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                \
  if (!result.ok()) return result.status();                  \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define TIDINGS_CONCAT(a, b) TIDINGS_CONCAT_EXPANDED(a, b)
#define TIDINGS_CONCAT_EXPANDED(a, b) a##b
