#include <cxxabi.h>
#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "absl/debugging/symbolize.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "strider/profiler/names.h"

namespace strider::profiler::internal {
namespace {

// Abseil's short names read best, but it leaves some symbols mangled.
std::string Demangled(const char* symbol) {
  if (!absl::StartsWith(symbol, "_Z")) return symbol;
  char* demangled = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
  std::string name = demangled != nullptr ? demangled : symbol;
  std::free(demangled);
  return name;
}

std::string Lookup(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives integers.
  const auto* code = reinterpret_cast<const void*>(address);
  // Unlike dladdr, this reads the whole symbol table, so it needs no -rdynamic.
  std::array<char, 2048> symbol{};
  if (absl::Symbolize(code, symbol.data(), symbol.size())) {
    return Demangled(symbol.data());
  }
  Dl_info file{};
  if (dladdr(code, &file) == 0 || file.dli_fname == nullptr) {
    return absl::StrCat("0x", absl::Hex(address));
  }
  return absl::StrCat(
      std::filesystem::path(file.dli_fname).filename().string(), "+0x",
      absl::Hex(address - reinterpret_cast<uintptr_t>(file.dli_fbase)));
}

}  // namespace

std::string Symbolizer::FunctionAt(uintptr_t return_address) {
  const auto [entry, is_new] = names_.try_emplace(return_address);
  // After a call that never returns, the address is in the next function.
  if (is_new) entry->second = Lookup(return_address - 1);
  return entry->second;
}

}  // namespace strider::profiler::internal
