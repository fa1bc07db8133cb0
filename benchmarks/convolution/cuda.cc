#include <memory>
#include <optional>
#include <utility>

#include "strider/benchmarks/convolution/native.h"
#include "strider/core/backend_state.h"
#include "strider/core/status_macros.h"
#include "strider/core/transfer.h"

namespace strider::bench {
namespace {

struct DeviceTensors {
  Tensor input;
  Tensor output;
  std::optional<Tensor> residual;
};

}  // namespace

Contenders CreateCuda(Problem& problem, Context& context) {
  STRIDER_ASSIGN_OR_RETURN(
      Context* const own,
      KeptContext(context, {.threads = 1, .backend = strider::Backend::kCuda}));
  Context& gpu = *own;
  STRIDER_ASSIGN_OR_RETURN(Tensor input, CopyToDevice(gpu, problem.input));
  STRIDER_ASSIGN_OR_RETURN(Tensor output, CopyToDevice(gpu, problem.output));
  const auto tensors = std::make_shared<DeviceTensors>(
      DeviceTensors{std::move(input), std::move(output)});
  Operands operands = {tensors->input, tensors->output,
                       problem.settings.algorithm};
  if (problem.residual) {
    STRIDER_ASSIGN_OR_RETURN(tensors->residual,
                             CopyToDevice(gpu, *problem.residual));
    operands.residual = *tensors->residual;
  }
  STRIDER_ASSIGN_OR_RETURN(Contender contender,
                           CreateOperator(problem, operands, gpu));
  return std::vector<Contender>{
      {.kernel = contender.kernel,
       .run = [tensors, run = std::move(contender.run)] { return run(); },
       .load_output =
           [&, tensors] { return gpu.Copy(problem.output, tensors->output); },
       .store_output =
           [&, tensors] { return gpu.Copy(tensors->output, problem.output); },
       .gpu = gpu.backend_state().device_name(),
       .timer = gpu.backend_state().NewTimer()}};
}

}  // namespace strider::bench
