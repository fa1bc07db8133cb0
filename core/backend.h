// The implementations of the operators. Build flags decide which are linked,
// and ContextOptions::backend which is used. See docs/backends.md.

#ifndef STRIDER_CORE_BACKEND_H_
#define STRIDER_CORE_BACKEND_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace strider {

enum class Backend { kNative, kXnnpack, kCuda };

// "native", "xnnpack" or "cuda".
const char* BackendName(Backend backend);

// If the backend is not linked, the error names the build flag that adds it.
absl::StatusOr<Backend> LinkedBackendNamed(std::string_view name);

// Native comes first.
std::vector<Backend> LinkedBackends();

}  // namespace strider

#endif  // STRIDER_CORE_BACKEND_H_
