#include "strider/benchmarks/convolution/backend.h"
#include "strider/benchmarks/convolution/native.h"

namespace strider::bench {
namespace {

Contenders CreateReference(Problem& problem, Context& /*context*/) {
  const bool int8 = problem.settings.int8;
  return std::vector<Contender>{
      {int8 ? "int64 loops" : "float64 loops", [&problem, int8] {
         return int8 ? Compute(problem.AsInt8(problem.Addend()), problem.output)
                     : Compute(problem.AsFloat(problem.Addend()),
                               problem.output);
       }}};
}

}  // namespace

std::vector<Backend> AllBackends() {
  return {
      {.name = "native", .create = CreateNative, .exact_int8 = true},
      {.name = "reference", .create = CreateReference, .exact_int8 = true},
      {.name = "xnnpack",
       .create = LinkedBackendNamed("xnnpack").ok() ? CreateXnnpack : nullptr,
       .build_flag = "--config=xnnpack"},
      {.name = "cuda",
       .create = LinkedBackendNamed("cuda").ok() ? CreateCuda : nullptr,
       .build_flag = "--config=cuda"},
      {.name = "onednn",
#ifdef STRIDER_WITH_ONEDNN
       .create = CreateOneDnn,
#endif
       .build_flag = "--config=onednn"},
  };
}

}  // namespace strider::bench
