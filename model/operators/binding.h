// What an operator makes of one node whose input types are known: the output
// types, the cost, what the passes and the planner may do, and the kernel.

#ifndef STRIDER_MODEL_OPERATORS_BINDING_H_
#define STRIDER_MODEL_OPERATORS_BINDING_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/context.h"
#include "strider/model/graph/constant.h"
#include "strider/ops/nn/elementwise.h"

namespace strider::model {

struct Operand {
  const TensorType* type = nullptr;  // Null if the input is left out.
  ConstantPtr constant;              // Null if only a run knows the values.
};

struct KernelArgs {
  Context& context;
  // Each in either layout. An input that is left out or packed has no data.
  absl::Span<const ConstTensorView> in;
  absl::Span<const TensorView> out;
  Activation clamp;  // Only if Binding::takes_clamp.
};

struct Kernel {
  std::function<absl::Status(const KernelArgs&)> run;
  std::string name;  // For people. May be empty.
};

// A count that stops at the largest int64_t, which the analysis refuses.
inline int64_t Times(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product)
             ? std::numeric_limits<int64_t>::max()
             : product;
}

struct Cost {
  // `outputs` sums of `depth` products each.
  static Cost OfDotProducts(int64_t outputs, int64_t depth, bool bias) {
    const int64_t flops = (depth > 0 ? 2 * depth - 1 : 0) + (bias ? 1 : 0);
    return {.macs = Times(outputs, depth), .flops = Times(outputs, flops)};
  }

  int64_t macs = 0;
  int64_t flops = 0;
  // By default, the sizes of the inputs and of the outputs.
  std::optional<int64_t> bytes_read;
  std::optional<int64_t> bytes_written;
};

struct Binding {
  // May be fewer than the node has, if nothing reads the rest.
  std::vector<TensorType> outputs;
  Cost cost;
  // The inputs that are parameters, where that is not just the float tensors.
  std::optional<std::vector<int>> learnable;
  // A CPU backend other than native runs only the kernels that set this.
  bool follows_backend = false;

  // A kernel that needs no preparation, or else what makes one. The operands
  // are those after the passes, which may differ in their constants.
  std::function<absl::Status(const KernelArgs&)> run;
  std::function<absl::StatusOr<Kernel>(const Context&,
                                       absl::Span<const Operand>)>
      prepare;
  // Constants from this input on are not handed to a run: the binding or the
  // prepared kernel has what it needs of them.
  int first_packed_input = std::numeric_limits<int>::max();
  // Set if the one output is known without the inputs' values.
  ConstantPtr result;

  // The outputs' best layout. By default that of the inputs.
  std::optional<Layout> layout;
  // The inputs that the first output may overwrite, if they are alike.
  std::vector<int> in_place;
  // Given the first input's layout, one in which its bytes are the output.
  std::function<std::optional<Layout>(Layout)> relabel;

  // For the passes.
  bool takes_clamp = false;
  std::optional<nn::UnaryFunction> unary;  // All that it does to input 0.
  std::optional<nn::BinaryOp> binary;      // Or to inputs 0 and 1.

  absl::StatusOr<Kernel> MakeKernel(const Context& context,
                                    absl::Span<const Operand> operands) const {
    if (prepare) return prepare(context, operands);
    return Kernel{run};
  }
};

// Whether both layouts put the elements in the same order.
inline bool LayoutsAgree(const Shape& shape) {
  return shape.rank() < 3 || shape[1] == 1 ||
         shape.num_elements() == shape[0] * shape[1];
}

// The same bytes under another shape.
template <typename View>
View Reshaped(const View& view, const Shape& shape,
              Layout layout = Layout::kContiguous) {
  return View(view.raw_data(), view.dtype(), shape, layout, view.device());
}

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_BINDING_H_
