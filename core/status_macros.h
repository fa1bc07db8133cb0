// Early returns for functions that return absl::Status or absl::StatusOr.

#ifndef STRIDER_CORE_STATUS_MACROS_H_
#define STRIDER_CORE_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"

#define STRIDER_RETURN_IF_ERROR(expression)                                 \
  do {                                                                      \
    if (absl::Status strider_status = (expression); !strider_status.ok()) { \
      return strider_status;                                                \
    }                                                                       \
  } while (false)

// STRIDER_ASSIGN_OR_RETURN(const Tensor tensor, ReadNpy(path));
#define STRIDER_ASSIGN_OR_RETURN(target, ...)                           \
  STRIDER_ASSIGN_OR_RETURN_VIA(STRIDER_JOIN(result_, __LINE__), target, \
                               __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define STRIDER_ASSIGN_OR_RETURN_VIA(result, target, ...) \
  auto result = (__VA_ARGS__);                            \
  if (!result.ok()) return std::move(result).status();    \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define STRIDER_JOIN(a, b) STRIDER_JOIN_EXPANDED(a, b)
#define STRIDER_JOIN_EXPANDED(a, b) a##b

#endif  // STRIDER_CORE_STATUS_MACROS_H_
