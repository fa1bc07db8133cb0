// Which instruction sets this processor runs.

#ifndef STRIDER_CORE_ISA_H_
#define STRIDER_CORE_ISA_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/isa_enum.h"

namespace strider {

// "portable", "avx2", "avx_vnni", "avx512", "avx512_vnni", "amx", "neon" or
// "neon_dot".
const char* IsaName(Isa isa);

// The instruction set of that name, in any case, if this processor runs it.
absl::StatusOr<Isa> SupportedIsaNamed(std::string_view name);

// Those that this processor runs, from kPortable to the fastest. Where it has
// AMX, the first call asks Linux to let the process use it.
absl::Span<const Isa> SupportedIsas();

// The one that the environment variable STRIDER_ISA names, else the fastest.
absl::StatusOr<Isa> DefaultIsa();

}  // namespace strider

#endif  // STRIDER_CORE_ISA_H_
