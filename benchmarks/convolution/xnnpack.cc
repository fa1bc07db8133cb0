#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

#include "strider/benchmarks/convolution/native.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"

namespace strider::bench {
namespace {

// Turns uint8 into int8 with a zero point 128 lower, or back. Leaves floats.
absl::Status FlipSigns(const TensorView& tensor) {
  for (uint8_t& value : tensor.elements<uint8_t>()) value ^= 0x80;
  return absl::OkStatus();
}

// The backend has to copy an input that ends where a page does, as many do. A
// program written for XNNPACK would leave room after it instead.
absl::StatusOr<TensorView> CopyWithRoom(const ConstTensorView& tensor,
                                        Buffer& memory) {
  constexpr int64_t kLine = Buffer::kAlignment;
  const int64_t bytes = BytesOf(tensor);
  STRIDER_ASSIGN_OR_RETURN(memory, Buffer::Allocate(bytes + 2 * kLine));
  std::byte* start = memory.data();
  if (-reinterpret_cast<uintptr_t>(start + bytes) % 4096 < kLine)
    start += kLine;
  std::memcpy(start, tensor.raw_data(), bytes);
  return TensorView(start, tensor.dtype(), tensor.shape(), tensor.layout());
}

}  // namespace

Contenders CreateXnnpack(Problem& problem, Context& context) {
  STRIDER_ASSIGN_OR_RETURN(
      Context* const own,
      KeptContext(context, {.threads = context.threads(),
                            .backend = strider::Backend::kXnnpack}));
  const auto memory = std::make_shared<Buffer>();
  STRIDER_ASSIGN_OR_RETURN(TensorView input,
                           CopyWithRoom(problem.input, *memory));
  TensorView output = problem.output;
  const Contender::Step flip_output = [output] { return FlipSigns(output); };
  // Its operator with a scale for each channel takes only int8.
  if (problem.settings.int8) {
    STRIDER_RETURN_IF_ERROR(FlipSigns(input));
    for (TensorView* view : {&input, &output}) {
      *view = {view->raw_data(), DType::kInt8, view->shape(), view->layout()};
    }
  }
  STRIDER_ASSIGN_OR_RETURN(
      Contender contender,
      CreateOperator(problem, {input, output, ConvAlgorithm::kAuto}, *own));
  return std::vector<Contender>{
      {.kernel = contender.kernel,
       .run = [memory, run = std::move(contender.run)] { return run(); },
       .load_output = flip_output,
       .store_output = flip_output}};
}

}  // namespace strider::bench
