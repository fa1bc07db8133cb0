// Casts, and the functions of elements that have no tuned kernel. A piece of
// each input is widened to double or int64_t, so that a function has two loops
// and not one for every mix of types.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/cpu/elements.h"
#include "strider/model/cpu/kernels.h"
#include "strider/ops/nn/cpu/loop_nest.h"

namespace strider::model {
namespace {

constexpr int64_t kPiece = 256;

// Some elements of a tensor.
struct Run1d {
  int64_t start;
  int64_t step;
  int64_t count;
};

template <typename Wide>
void Widen(const ConstTensorView& view, Run1d run, Wide* to) {
  WithType(view.dtype(), [&]<typename T>(T /*zero*/) {
    const T* from = ElementsOf<T>(view) + run.start;
    for (int64_t i = 0; i < run.count; ++i) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number here.
      to[i] = static_cast<Wide>(from[i * run.step]);
    }
  });
}

// Integers wrap round, but a real has to fit, as does all that is `checked`.
template <typename Wide>
bool Narrow(Wide* from, const TensorView& view, Run1d run, bool checked) {
  if (view.dtype() == DType::kBool) {
    for (int64_t i = 0; i < run.count; ++i) from[i] = from[i] != 0 ? 1 : 0;
  }
  return WithType(view.dtype(), [&]<typename T>(T /*zero*/) {
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      const auto fits = [](double x) {
        return x - Limits::min() > -1 &&
               x < static_cast<double>(Limits::max()) + 1;
      };
      if ((checked || std::is_same_v<Wide, double>)&&!std::all_of(
              from, from + run.count, fits)) {
        return false;
      }
    }
    T* to = ElementsOf<T>(view) + run.start;
    for (int64_t i = 0; i < run.count; ++i) {
      to[i * run.step] = static_cast<T>(from[i]);
    }
    return true;
  });
}

// `loop` is null for a cast.
template <typename Wide>
bool MapBlock(PlainFunction::Loop<Wide> loop, const KernelArgs& args,
              const internal::Block& block) {
  const bool checked = loop != nullptr && args.out[0].dtype() == DType::kInt32;
  Wide wide[internal::kOperands - 1][kPiece];
  for (int64_t row = 0; row < block.rows.size; ++row) {
    const auto run = [&](size_t i) {
      return Run1d{block.start.of[i] + row * block.rows.step[i],
                   block.columns.step[i], block.columns.size};
    };
    for (size_t i = 0; i < args.in.size(); ++i) {
      Widen(args.in[i], run(i + 1), wide[i]);
    }
    if ((loop != nullptr &&
         !loop(wide[0], wide[1], wide[2], block.columns.size)) ||
        !Narrow(wide[0], args.out[0], run(0), checked)) {
      return false;
    }
  }
  return true;
}

}  // namespace

absl::Status Run(op::Map op, const KernelArgs& args) {
  const TensorView& output = args.out[0];
  internal::LoopNest loops = internal::LoopsOver(output.shape());
  internal::SetSteps(loops, 0, output);
  bool real = false;
  for (int i = 0; i < std::ssize(args.in); ++i) {
    internal::SetSteps(loops, i + 1, args.in[i]);
    real |= args.in[i].dtype() == DType::kFloat32;
  }
  internal::Simplify(loops, 0);
  const PlainFunction function = op.function ? *op.function : PlainFunction{};
  std::atomic<bool> failed = false;
  STRIDER_RETURN_IF_ERROR(internal::ForEachBlock(
      args.context, {.name = "map", .max_columns = kPiece}, loops,
      [&](const internal::Block& block) {
        if (!(real ? MapBlock(function.real, args, block)
                   : MapBlock(function.integer, args, block))) {
          failed = true;
        }
      }));
  if (!failed) return absl::OkStatus();
  if (!real) return Invalid("integer overflow or division by zero");
  return Invalid("a value is NaN or outside the range of ", output.dtype());
}

}  // namespace strider::model
