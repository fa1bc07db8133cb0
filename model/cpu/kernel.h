// What a step is lowered to, on any device.

#ifndef STRIDER_MODEL_CPU_KERNEL_H_
#define STRIDER_MODEL_CPU_KERNEL_H_

#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/context.h"
#include "strider/model/program/traits.h"

namespace strider::model {

struct KernelArgs {
  Context& context;
  const Step& step;
  // The step's tensors, each in either layout.
  absl::Span<const ConstTensorView> in;
  absl::Span<const TensorView> out;
};

// Many threads may run one at once, each with tensors and a context of its own.
struct Kernel {
  std::function<absl::Status(const KernelArgs&)> run;
  std::string name;  // For people. May be empty.
  // A CPU backend other than native runs only the kernels that set this.
  bool follows_backend = false;
};

// The same bytes under another shape.
template <typename View>
View Reshaped(const View& view, const Shape& shape,
              Layout layout = Layout::kContiguous) {
  return View(view.raw_data(), view.dtype(), shape, layout, view.device());
}

// The device's form of nn::Copy().
using CopyFunction = absl::Status (*)(Context&, const ConstTensorView&,
                                      const TensorView&);

// `view` in the layout of `spare`, which takes a copy if one is needed. The two
// have one shape, and elements of one size.
inline absl::StatusOr<ConstTensorView> LaidOutAs(Context& context,
                                                 const ConstTensorView& view,
                                                 const TensorView& spare,
                                                 CopyFunction copy = nn::Copy) {
  if (view.layout() == spare.layout() || LayoutsAgree(view.shape())) {
    return Reshaped(view, view.shape(), spare.layout());
  }
  TensorView to(spare.raw_data(), view.dtype(), spare.shape(), spare.layout(),
                spare.device());
  absl::Status status = copy(context, view, to);
  if (!status.ok()) return status;
  return to;
}

}  // namespace strider::model

#endif  // STRIDER_MODEL_CPU_KERNEL_H_
