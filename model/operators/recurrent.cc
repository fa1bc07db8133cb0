// RNN, GRU and LSTM. The inputs of all time steps go through one product, and
// each direction's recurrence is a step of its own.

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/table.h"
#include "strider/ops/nn/functions.h"

namespace strider::model {
namespace {

using Cell = op::Recurrent::Cell;
using Function = op::Recurrent::Function;
using Names = std::vector<std::string>;

enum Input { kX, kW, kR, kB, kLengths, kHidden, kCell, kPeepholes, kScales };
enum class Direction { kForward, kReverse, kBoth };

// Each function takes the next of the alphas and betas, if it has a use for it.
absl::StatusOr<std::vector<Function>> ReadFunctions(Call& call,
                                                    const Names& defaults) {
  const auto next_of = [&](const char* name) {
    return [list = call.Get<std::vector<float>>(name).value_or(
                std::vector<float>()),
            i = size_t{0}](float otherwise) mutable {
      return i < list.size() ? list[i++] : otherwise;
    };
  };
  auto alpha = next_of("activation_alpha");
  auto beta = next_of("activation_beta");
  const Names names = call.Get<Names>("activations").value_or(defaults);
  if (names.size() < defaults.size()) {
    return Invalid("has ", names.size(), " activations but needs ",
                   defaults.size());
  }
  std::vector<Function> functions;
  for (const std::string& name : names) {
    Function& f = functions.emplace_back();
    if (absl::EqualsIgnoreCase(name, "Affine")) {
      f = {.scale = alpha(1), .shift = beta(0)};
    } else if (absl::EqualsIgnoreCase(name, "ScaledTanh")) {
      f = {nn::UnaryFunction{nn::UnaryOp::kTanh}, beta(1), alpha(1)};
    } else {
      internal::ForEachFunction<internal::ScalarMath>(
          [&](const internal::FunctionRow& row, auto /*formula*/) {
            if (row.onnx == nullptr || !absl::EqualsIgnoreCase(name, row.onnx))
              return;
            f.function = {row.op, row.attributes > 0 ? alpha(row.alpha) : 0,
                          row.attributes > 1 ? beta(row.beta) : 0};
          });
      if (!f.function) return Invalid("there is no activation ", Quoted(name));
    }
  }
  return functions;
}

class RecurrentLayer {
 public:
  // ONNX Runtime's quantized LSTM has its weights as bytes, and transposed.
  RecurrentLayer(Call& call, Cell cell, bool quantized)
      : call_(call),
        e_(call),
        quantized_(quantized),
        batch_first_(call.Flag("layout")),
        gates_(cell == Cell::kLstm  ? 4
               : cell == Cell::kGru ? 3
                                    : 1),
        op_{.cell = cell,
            .clip = call.Get<float>("clip"),
            .resets_first =
                cell == Cell::kGru && !call.Flag("linear_before_reset"),
            .couples_gates = cell == Cell::kLstm && call.Flag("input_forget"),
            .rounds_state = quantized} {}

  absl::StatusOr<Step> Bind() {
    call_.Ignore("output_sequence");
    STRIDER_RETURN_IF_ERROR(CheckAtLeast("clip", op_.clip, 0));
    STRIDER_ASSIGN_OR_RETURN(
        const Direction direction,
        call_.Choice<Direction>("direction", "forward",
                                {"forward", "reverse", "bidirectional"}));
    directions_ = direction == Direction::kBoth ? 2 : 1;
    STRIDER_RETURN_IF_ERROR(ReadShapes());
    const Names all = {"Sigmoid", "Tanh", "Tanh"};
    const int count = std::max(1, gates_ - 1);
    Names defaults;
    for (int d = 0; d < directions_; ++d) {
      std::copy_n(all.begin() + (gates_ == 1 ? 1 : 0), count,
                  std::back_inserter(defaults));
    }
    STRIDER_ASSIGN_OR_RETURN(const std::vector<Function> functions,
                             ReadFunctions(call_, defaults));

    const ValueId x = Sequence();
    std::vector<ValueId> parts[3];
    for (int64_t d = 0; d < directions_; ++d) {
      op_.reverse = d == 1 || direction == Direction::kReverse;
      op_.functions.assign(functions.begin() + d * count,
                           functions.begin() + (d + 1) * count);
      const std::vector<ValueId> made = RunDirection(x, d);
      parts[0].push_back(e_.Reshape(made[0], {steps_, 1, batch_, size_}));
      for (const int i : {1, 2}) {
        parts[i].push_back(e_.Reshape(made[i], {1, batch_, size_}));
      }
    }
    std::vector<ValueId> results;
    for (int i = 0; i < (op_.cell == Cell::kLstm ? 3 : 2); ++i) {
      ValueId whole = parts[i][0];
      if (directions_ == 2) {
        whole = e_.Op("Concat", parts[i], {{"axis", int64_t{i == 0 ? 1 : 0}}});
      }
      results.push_back(i > 0          ? Swapped(whole)
                        : batch_first_ ? e_.Transpose(whole, {2, 0, 1, 3})
                                       : whole);
    }
    return e_.Finish(results);
  }

 private:
  absl::Status ReadShapes() {
    const Shape& x = call_.shape(kX);
    const Shape& r = call_.shape(kR);
    if (x.rank() != 3 || r.rank() != 3) {
      return Invalid("X is ", x, " and R ", r, " but both must have rank 3");
    }
    steps_ = x[batch_first_ ? 1 : 0];
    batch_ = x[batch_first_ ? 0 : 1];
    STRIDER_ASSIGN_OR_RETURN(
        size_, call_.Positive("hidden_size", r[quantized_ ? 1 : 2]));
    width_ = gates_ * size_;
    const auto weights = [&](int64_t inputs) {
      return quantized_ ? Shape{directions_, inputs, width_}
                        : Shape{directions_, width_, inputs};
    };
    const Shape state = batch_first_ ? Shape{batch_, directions_, size_}
                                     : Shape{directions_, batch_, size_};
    const std::pair<const char*, Shape> wanted[] = {
        {"X", x},
        {"W", weights(x[2])},
        {"R", weights(size_)},
        {"B", {directions_, 2 * width_}},
        {"sequence_lens", {batch_}},
        {"initial_h", state},
        {"initial_c", state},
        {"P", {directions_, 3 * size_}}};
    for (int i = 0; i < kScales; ++i) {
      if (!call_.Has(i)) continue;
      const auto& [name, shape] = wanted[i];
      STRIDER_RETURN_IF_ERROR(CheckShape(name, call_.shape(i), shape));
      const bool is_integer =
          i == kLengths || (quantized_ && (i == kW || i == kR));
      if (is_integer == (call_.dtype(i) == DType::kFloat32)) {
        return Invalid(name, " cannot be ", call_.dtype(i));
      }
    }
    for (int i = kScales; quantized_ && i < kScales + 4; ++i) {
      if (!call_.Has(i)) return Invalid("input ", i, " is missing");
    }
    return CheckRange("the sequence's length", steps_, 0, INT_MAX);
  }

  ValueId Swapped(ValueId x) {
    return batch_first_ ? e_.Transpose(x, {1, 0, 2}) : x;
  }

  // {T B, inputs}
  ValueId Sequence() {
    const ValueId x = e_.Reshape(Swapped(e_.Input(kX)),
                                 {steps_ * batch_, call_.shape(kX)[2]});
    if (!quantized_) return x;
    return e_.Op(kDequantize,
                 e_.Add({.op = "DynamicQuantizeLinear", .inputs = {x}}, 3));
  }

  // Direction `d` of `all`, or zeros if that is left out.
  ValueId Part(ValueId all, int64_t d, const Shape& shape) {
    if (all == kNoValue) return e_.Expand(e_.Scalar(0), shape);
    return e_.Reshape(e_.Slice(all, {0, d, d + 1}), shape);
  }

  ValueId WeightsOf(Input input, int64_t d, int64_t inputs) {
    if (!quantized_) return Part(e_.Input(input), d, {width_, inputs});
    std::vector<ValueId> parts = {Part(e_.Input(input), d, {inputs, width_})};
    for (const int i : {0, 1}) {
      const int all = kScales + 2 * (input - kW) + i;
      parts.push_back(Part(e_.Input(all), d,
                           {call_.shape(all).num_elements() / directions_}));
    }
    return e_.Transpose(e_.Op(kDequantize, parts), {1, 0});
  }

  std::vector<ValueId> RunDirection(ValueId x, int64_t d) {
    const ValueId biases = Part(e_.Input(kB), d, {2 * width_});
    const ValueId given = e_.Op("Gemm",
                                {x, WeightsOf(kW, d, call_.shape(kX)[2]),
                                 e_.Slice(biases, {0, 0, width_})},
                                {{"transB", int64_t{1}}});
    const Shape state = {batch_, size_};
    const auto first = [&](Input input) {
      return Part(call_.Has(input) ? Swapped(e_.Input(input)) : kNoValue, d,
                  state);
    };
    std::vector<ValueId> inputs = {
        e_.Reshape(given, {steps_, batch_, width_}),
        first(kHidden),
        first(kCell),
        call_.Has(kLengths)
            ? e_.Cast(e_.Input(kLengths), DType::kInt32)
            : e_.Expand(e_.Scalar(steps_, DType::kInt32), {batch_}),
        e_.Slice(biases, {0, width_}),
        Part(e_.Input(kPeepholes), d, {3 * size_})};
    const ValueId weights = WeightsOf(kR, d, size_);
    op_.weights = e_.InfoOf(weights).constant;
    if (!op_.weights) inputs.push_back(weights);

    const int64_t sums = SaturatingProduct(steps_ * batch_, width_);
    Step step = {op_,
                 {},
                 {SaturatingProduct(sums, size_),
                  SaturatingProduct(sums, 2 * size_ + 4)}};
    for (const Shape& shape :
         {Shape{steps_, batch_, size_}, state, state,
          Shape{batch_, op_.resets_first ? 2 * size_ : width_}, state, state}) {
      step.output_types.push_back({DType::kFloat32, shape});
    }
    return e_.Emit(step, inputs);
  }

  Call& call_;
  Expansion e_;
  const bool quantized_;
  const bool batch_first_;
  const int gates_;
  op::Recurrent op_;
  int64_t directions_ = 1;
  int64_t steps_ = 0;
  int64_t batch_ = 0;
  int64_t size_ = 0;   // Of a state.
  int64_t width_ = 0;  // Of all its gates.
};

template <Cell kCellKind, bool kQuantized = false>
absl::StatusOr<Step> BindRecurrent(Call& call) {
  return RecurrentLayer(call, kCellKind, kQuantized).Bind();
}

constexpr int kLearned[] = {kW, kR, kB, kPeepholes};

// Name, bind function, fewest and most inputs, float and learnable inputs, and
// the weights.
constexpr Operator kOperators[] = {
    {"GRU", BindRecurrent<Cell::kGru>, 3, 6, 1, 4},
    {"LSTM", BindRecurrent<Cell::kLstm>, 3, 8, 1, kAny, kLearned},
    {"RNN", BindRecurrent<Cell::kRnn>, 3, 6, 1, 4},
    {"com.microsoft.DynamicQuantizeLSTM", BindRecurrent<Cell::kLstm, true>, 3,
     12, 1, kAny, kLearned},
};

}  // namespace

absl::Span<const Operator> RecurrentOperators() { return kOperators; }

}  // namespace strider::model
