// Names the functions of this process's return addresses.

#ifndef STRIDER_PROFILER_SYMBOLIZER_H_
#define STRIDER_PROFILER_SYMBOLIZER_H_

#include <cstdint>
#include <string>

#include "absl/container/flat_hash_map.h"

namespace strider::profiler::internal {

class Symbolizer {
 public:
  // Such as "app::Decode()". In a stripped file, "libapp.so+0x1a2b", which
  // addr2line resolves against the unstripped one.
  std::string FunctionAt(uintptr_t return_address);

 private:
  absl::flat_hash_map<uintptr_t, std::string> names_;
};

}  // namespace strider::profiler::internal

#endif  // STRIDER_PROFILER_SYMBOLIZER_H_
