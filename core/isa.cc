#include "strider/core/isa.h"

#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "strider/core/errors.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace strider {
namespace {

// In the order of the enumerators.
constexpr const char* kNames[] = {"portable",    "avx2", "avx_vnni", "avx512",
                                  "avx512_vnni", "neon", "neon_dot", "amx"};

#if defined(__x86_64__)

#ifdef STRIDER_SIMD_EMULATED
constexpr bool kEmulated = true;
#else
constexpr bool kEmulated = false;
#endif

// Not every compiler's __builtin_cpu_supports knows this one.
bool HasAvxVnni() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) != 0 &&
         (eax & (1U << 4)) != 0;
}

// Linux saves the tiles only for a process that has asked it to, and refuses if
// a signal stack is too small to hold them.
bool MayUseAmx() {
#ifdef __linux__
  constexpr unsigned kBfloat16TilesAndInt8 = 1U << 22 | 1U << 24 | 1U << 25;
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __builtin_cpu_supports("avx512vbmi") &&
         __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 &&
         (edx & kBfloat16TilesAndInt8) == kBfloat16TilesAndInt8 &&
         syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

// __builtin_cpu_supports also checks that the system saves the registers.
std::vector<Isa> Detect() {
  __builtin_cpu_init();
  std::vector<Isa> isas = {Isa::kPortable};
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    return isas;
  }
  isas.push_back(Isa::kAvx2);
  if (kEmulated || HasAvxVnni()) isas.push_back(Isa::kAvxVnni);
  if (kEmulated || (__builtin_cpu_supports("avx512f") &&
                    __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl"))) {
    isas.push_back(Isa::kAvx512);
    if (kEmulated || __builtin_cpu_supports("avx512vnni")) {
      isas.push_back(Isa::kAvx512Vnni);
      if (kEmulated || MayUseAmx()) isas.push_back(Isa::kAmx);
    }
  }
  return isas;
}

#elif defined(__aarch64__)

std::vector<Isa> Detect() {
  std::vector<Isa> isas = {Isa::kPortable, Isa::kNeon};
#ifdef __linux__
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) isas.push_back(Isa::kNeonDot);
#endif
  return isas;
}

#else

std::vector<Isa> Detect() { return {Isa::kPortable}; }

#endif

}  // namespace

const char* IsaName(Isa isa) { return kNames[static_cast<int>(isa)]; }

absl::StatusOr<Isa> SupportedIsaNamed(std::string_view name) {
  const std::string wanted = absl::AsciiStrToLower(std::string(name));
  std::vector<std::string> names;
  for (const Isa isa : SupportedIsas()) {
    if (wanted == IsaName(isa)) return isa;
    names.emplace_back(IsaName(isa));
  }
  return Invalid(
      "instruction set \"", absl::CHexEscape(wanted),
      "\" is not one that this processor runs: ", absl::StrJoin(names, ", "));
}

absl::Span<const Isa> SupportedIsas() {
  static const auto* const isas = new std::vector<Isa>(Detect());
  return *isas;
}

absl::StatusOr<Isa> DefaultIsa() {
  const char* name = std::getenv("STRIDER_ISA");
  if (name == nullptr || *name == '\0') return SupportedIsas().back();
  const absl::StatusOr<Isa> isa = SupportedIsaNamed(name);
  if (isa.ok()) return *isa;
  return Invalid("STRIDER_ISA: ", isa.status().message());
}

}  // namespace strider
