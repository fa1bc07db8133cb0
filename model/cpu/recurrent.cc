// One direction of an RNN, a GRU or an LSTM. The product of each time step is a
// packed Linear, and its gates use the tuned functions.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/cpu/kernels.h"
#include "strider/model/graph/recipe.h"
#include "strider/ops/nn/linear.h"

namespace strider::model {
namespace {

using Cell = op::Recurrent::Cell;

enum Input { kGates, kHidden, kCell, kLengths, kBias, kPeepholes, kWeights };
enum Output { kAll, kLastHidden, kLastCell, kSums, kFactor, kCandidates };

struct Products {
  static absl::StatusOr<Products> Of(const op::Recurrent& op,
                                     const ConstTensorView& weights) {
    const int64_t size = weights.shape()[1];
    const auto rows = [&](int64_t first, int64_t count) {
      return nn::Linear::Create(
          {}, {weights.data<float>() + first * size, {count, size}});
    };
    STRIDER_ASSIGN_OR_RETURN(
        nn::Linear gates,
        rows(0, op.resets_first ? 2 * size : weights.shape()[0]));
    Products products = {std::move(gates)};
    if (op.resets_first) {
      STRIDER_ASSIGN_OR_RETURN(products.candidate, rows(2 * size, size));
    }
    return products;
  }

  nn::Linear gates;
  std::optional<nn::Linear> candidate;  // If it has to wait for the gates.
};

// As DynamicQuantizeLinear and back.
void RoundToBytes(absl::Span<const float> from, float* to) {
  const auto [least, most] = std::ranges::minmax(from);
  const float low = std::min(least, 0.0F);
  const float range = std::max(most, 0.0F) - low;
  const float scale = range > 0 ? range / 255 : 1;
  const float zero = std::rint(-low / scale);
  for (const float x : from) {
    *to++ =
        (std::clamp(std::rint(x / scale) + zero, 0.0F, 255.0F) - zero) * scale;
  }
}

class Recurrence {
 public:
  Recurrence(const Products& products, const KernelArgs& args)
      : op_(*args.step.As<op::Recurrent>()),
        products_(products),
        args_(args),
        batch_(args.out[kAll].shape()[1]),
        size_(args.out[kAll].shape()[2]),
        lengths_(args.in[kLengths].elements<int32_t>()),
        bias_(args.in[kBias].data<float>()) {}

  absl::Status Run() {
    const int64_t steps = args_.out[kAll].shape()[0];
    for (const int32_t length : lengths_) {
      STRIDER_RETURN_IF_ERROR(
          CheckRange("a sequence's length", length, 0, steps));
    }
    for (const TensorView& output : args_.out) {
      std::ranges::fill(output.elements<float>(), 0.0F);
    }
    ForEachSequence([&](int64_t b) {
      std::copy_n(args_.in[kHidden].data<float>() + b * size_, size_,
                  Row(kLastHidden, b));
      std::copy_n(args_.in[kCell].data<float>() + b * size_, size_,
                  Row(kLastCell, b));
    });
    for (; step_ < steps && status_.ok(); ++step_) TakeStep();
    return status_;
  }

 private:
  // Those that have not ended.
  void ForEachSequence(absl::FunctionRef<void(int64_t)> visit) const {
    for (int64_t b = 0; b < batch_; ++b) {
      if (step_ < lengths_[b]) visit(b);
    }
  }

  float* Row(Output output, int64_t b) const {
    const TensorView& view = args_.out[output];
    return view.data<float>() + b * view.shape()[1];
  }

  // Of this step of sequence `b`, in a tensor of {T, B, ...}.
  int64_t Place(int64_t b) const {
    return (op_.reverse ? lengths_[b] - 1 - step_ : step_) * batch_ + b;
  }
  const float* Given(int64_t b) const {
    const ConstTensorView& gates = args_.in[kGates];
    return gates.data<float>() + Place(b) * gates.shape()[2];
  }

  void Activate(int which, float* values, int64_t count, bool clips = true) {
    const auto& [function, input_scale, scale, shift] = op_.functions[which];
    const TensorView view(values, {count});
    if (const float bound = op_.clip.value_or(0); clips && op_.clip) {
      for (float& x : view.elements<float>()) x = std::clamp(x, -bound, bound);
    }
    if (input_scale != 1) {
      for (float& x : view.elements<float>()) x *= input_scale;
    }
    if (function)
      status_.Update(nn::Unary(args_.context, *function, view, view));
    if (scale != 1 || shift != 0) {
      for (float& x : view.elements<float>()) x = x * scale + shift;
    }
  }

  void TakeStep() {
    TensorView hidden = args_.out[kLastHidden];
    if (op_.rounds_state) {
      RoundToBytes(hidden.elements<float>(), Row(kFactor, 0));
      hidden = args_.out[kFactor];
    }
    status_.Update(
        products_.gates.Run(args_.context, hidden, args_.out[kSums]));
    ForEachSequence([&](int64_t b) {
      float* sums = Row(kSums, b);
      const float* given = Given(b);
      const int64_t count =
          op_.cell == Cell::kGru ? 2 * size_ : args_.out[kSums].shape()[1];
      for (int64_t i = 0; i < count; ++i) sums[i] += given[i] + bias_[i];
      if (op_.cell == Cell::kLstm) return UpdateLstm(b);
      Activate(0, sums, count);
      if (op_.cell == Cell::kRnn) std::copy_n(sums, size_, Row(kLastHidden, b));
    });
    if (op_.cell == Cell::kGru) UpdateGru();
    ForEachSequence([&](int64_t b) {
      std::copy_n(Row(kLastHidden, b), size_,
                  args_.out[kAll].data<float>() + Place(b) * size_);
    });
  }

  void UpdateLstm(int64_t b) {
    float* input = Row(kSums, b);
    float* output = input + size_;
    float* forget = output + size_;
    float* candidate = forget + size_;
    float* cell = Row(kLastCell, b);
    float* hidden = Row(kLastHidden, b);
    const auto open = [&](float* gate) {
      const float* peephole =
          args_.in[kPeepholes].data<float>() + (gate - input);
      for (int64_t i = 0; i < size_; ++i) gate[i] += peephole[i] * cell[i];
      Activate(0, gate, size_);
    };
    open(input);
    open(forget);
    Activate(1, candidate, size_);
    for (int64_t i = 0; i < size_; ++i) {
      const float kept = op_.couples_gates ? 1 - input[i] : forget[i];
      hidden[i] = cell[i] = kept * cell[i] + input[i] * candidate[i];
    }
    open(output);
    Activate(2, hidden, size_, /*clips=*/false);
    for (int64_t i = 0; i < size_; ++i) hidden[i] *= output[i];
  }

  // The update and the reset gate are done.
  void UpdateGru() {
    if (op_.resets_first) {
      ForEachSequence([&](int64_t b) {
        const float* hidden = Row(kLastHidden, b);
        std::transform(hidden, hidden + size_, Row(kSums, b) + size_,
                       Row(kFactor, b), std::multiplies<>());
      });
      status_.Update(products_.candidate->Run(args_.context, args_.out[kFactor],
                                              args_.out[kCandidates]));
    }
    ForEachSequence([&](int64_t b) {
      const float* update = Row(kSums, b);
      const float* reset = update + size_;
      const float* given = Given(b) + 2 * size_;
      const float* bias = bias_ + 2 * size_;
      float* candidate = Row(kCandidates, b);
      for (int64_t i = 0; i < size_; ++i) {
        candidate[i] =
            given[i] + (op_.resets_first
                            ? candidate[i] + bias[i]
                            : reset[i] * (reset[size_ + i] + bias[i]));
      }
      Activate(1, candidate, size_);
      float* hidden = Row(kLastHidden, b);
      for (int64_t i = 0; i < size_; ++i) {
        hidden[i] = (1 - update[i]) * candidate[i] + update[i] * hidden[i];
      }
    });
  }

  const op::Recurrent& op_;
  const Products& products_;
  const KernelArgs& args_;
  const int64_t batch_;
  const int64_t size_;
  const absl::Span<const int32_t> lengths_;
  const float* const bias_;
  int64_t step_ = 0;
  absl::Status status_;
};

// Weights that arrive with the input have to be packed on every run.
absl::Status PackAndRun(const KernelArgs& args) {
  STRIDER_ASSIGN_OR_RETURN(
      const Products products,
      Products::Of(*args.step.As<op::Recurrent>(), args.in[kWeights]));
  return Recurrence(products, args).Run();
}

}  // namespace

absl::StatusOr<Kernel> LowerRecurrent(const op::Recurrent& op,
                                      WeightStore& store) {
  if (!op.weights) return Kernel{PackAndRun};
  const auto pack = [&]() -> absl::StatusOr<Products> {
    STRIDER_ASSIGN_OR_RETURN(const Tensor weights, op.weights->Load());
    return Products::Of(op, weights);
  };
  STRIDER_ASSIGN_OR_RETURN(
      const std::shared_ptr<const Products> products,
      store.Get<Products>(RecipeOf("recurrent", op.weights, op.resets_first),
                          pack));
  return Kernel{[products](const KernelArgs& args) {
    return Recurrence(*products, args).Run();
  }};
}

}  // namespace strider::model
