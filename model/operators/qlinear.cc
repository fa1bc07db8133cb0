// The operators that take and give quantized integers, ONNX's and ONNX
// Runtime's. Each is its float operator between conversions, which the passes
// then turn into int8 kernels, as they do in a QDQ file.

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

// Most of them follow each input with its scale and its zero point.
constexpr int kSecond = 3;

class QLinear : public Expansion {
 public:
  explicit QLinear(Call& call) : Expansion(call), call_(call) {}

  ValueId Real(int first, int64_t axis = 0) {
    return Op(kDequantize, {Input(first), Input(first + 1), Input(first + 2)},
              {{"axis", axis}});
  }

  // The integers in `input` count in steps of the two scales' product.
  ValueId Bias(int input, ValueId weight_scales) {
    if (!call_.Has(input)) return kNoValue;
    return Op("Mul", {Cast(Input(input), DType::kFloat32),
                      Op("Mul", {Reshape(Input(1), {}), weight_scales})});
  }

  // To the type of the zero point, or without one, to that of input `like`.
  absl::StatusOr<Step> Round(ValueId result, int scale, int like = 0) {
    return Finish(
        {Op(kQuantize, {result, Input(scale), Input(scale + 1)},
            {{"output_dtype", int64_t{OnnxCode(call_.dtype(like))}}})});
  }

 private:
  const Call& call_;
};

absl::Status CheckBias(const Call& call, int input) {
  if (!call.Has(input) || call.dtype(input) == DType::kInt32)
    return absl::OkStatus();
  return Invalid("bias is ", call.dtype(input), " but must be int32");
}

absl::StatusOr<Step> BindConv(Call& call) {
  STRIDER_RETURN_IF_ERROR(CheckBias(call, 8));
  QLinear q(call);
  return q.Round(
      q.Op("Conv", {q.Real(0), q.Real(kSecond), q.Bias(8, q.Input(4))},
           call.OtherAttributes()),
      6);
}

// The first may have a scale for each row, and the second for each column.
absl::StatusOr<Step> BindMatMul(Call& call) {
  if (!call.constant(1) || !call.constant(4) || !call.constant(6)) {
    return Unsupported("scales that are not known before the run");
  }
  QLinear q(call);
  return q.Round(q.Op("MatMul", {q.Real(0, -2), q.Real(kSecond, -1)}), 6);
}

// alpha (A B + C). Where it can be a part of B's scales, int8 kernels serve.
absl::StatusOr<Step> BindGemm(Call& call) {
  STRIDER_RETURN_IF_ERROR(CheckBias(call, 6));
  QLinear q(call);
  const ValueId scales =
      q.Op("Mul", {q.Input(4), q.Scalar(call.Float("alpha", 1))});
  const Attributes transpositions = call.OtherAttributes();
  const ValueId weights =
      q.Op(kDequantize, {q.Input(kSecond), scales, q.Input(5)},
           {{"axis", int64_t{call.Flag("transB") ? 0 : 1}}});
  const ValueId y =
      q.Op("Gemm", {q.Real(0), weights, q.Bias(6, scales)}, transpositions);
  return call.Has(7) ? q.Round(y, 7) : q.Finish({y});
}

// From "com.microsoft.QLinearAdd", "Add".
std::string FloatOperator(const Call& call) {
  return call.op().substr(std::string_view("com.microsoft.QLinear").size());
}

absl::StatusOr<Step> BindBinary(Call& call) {
  QLinear q(call);
  return q.Round(q.Op(FloatOperator(call), {q.Real(0), q.Real(kSecond)}), 6);
}

absl::StatusOr<Step> BindUnary(Call& call) {
  const int rank = call.shape(0).rank();
  const bool channels_last = call.Flag("channels_last") && rank > 2;
  // A softmax says which of its two meanings it has.
  const auto opset = static_cast<int>(
      std::clamp<int64_t>(call.Int("opset", kNewestOpset), 1, kNewestOpset));
  QLinear q(call);
  Attributes attributes = call.OtherAttributes();
  if (opset < 13) attributes.emplace("axis", int64_t{-1});
  const ValueId x = channels_last ? q.FromLast(q.Real(0), 1) : q.Real(0);
  const ValueId y = q.Add({.op = FloatOperator(call),
                           .inputs = {x},
                           .attributes = attributes,
                           .opset = opset},
                          1)[0];
  return q.Round(channels_last ? q.ToLast(y, 1) : y, kSecond);
}

// The output's scale and zero point come first.
absl::StatusOr<Step> BindConcat(Call& call) {
  QLinear q(call);
  std::vector<ValueId> parts;
  for (int i = 2; i < call.inputs(); i += 3) parts.push_back(q.Real(i));
  return q.Round(q.Op("Concat", parts, call.OtherAttributes()), 0, 2);
}

absl::StatusOr<Step> BindWhere(Call& call) {
  QLinear q(call);
  return q.Round(q.Op("Where", {q.Input(0), q.Real(1), q.Real(4)}), 7, 1);
}

constexpr int kOfConv[] = {kSecond, 8};
constexpr int kOfGemm[] = {kSecond, 6};
constexpr int kOfBoth[] = {0, kSecond};

// Name, bind function, fewest and most inputs, float and learnable inputs, and
// quantized weights.
constexpr Operator kOperators[] = {
    {"QLinearConv", BindConv, 8, 9, 0, kAny, kOfConv},
    {"QLinearMatMul", BindMatMul, 8, 8, 0, kAny, kOfBoth},
    {"com.microsoft.QGemm", BindGemm, 6, 9, 0, kAny, kOfGemm},
    {"com.microsoft.QLinearAdd", BindBinary, 2, 8, 0, kAny, kOfBoth},
    {"com.microsoft.QLinearAveragePool", BindUnary, 2, 5, 0, 0},
    {"com.microsoft.QLinearConcat", BindConcat, 5, kAny, 0, 0},
    {"com.microsoft.QLinearGlobalAveragePool", BindUnary, 2, 5, 0, 0},
    {"com.microsoft.QLinearLeakyRelu", BindUnary, 2, 5, 0, 0},
    {"com.microsoft.QLinearMul", BindBinary, 2, 8, 0, kAny, kOfBoth},
    {"com.microsoft.QLinearReduceMean", BindUnary, 2, 5, 0, 0},
    {"com.microsoft.QLinearSigmoid", BindUnary, 2, 5, 0, 0},
    {"com.microsoft.QLinearSoftmax", BindUnary, 2, 5, 0, 0},
    {"com.microsoft.QLinearWhere", BindWhere, 9, 9, 0, 0},
};

}  // namespace

absl::Span<const Operator> QLinearOperators() { return kOperators; }

}  // namespace strider::model
