// Attention, on the tuned matrix products and softmax.

#include <algorithm>
#include <cmath>
#include <vector>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

enum Input { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kLengths };

// What the fourth output shows.
enum Stage { kProduct, kCapped, kMasked, kProbabilities };

class Attention {
 public:
  explicit Attention(Call& call) : call_(call), e_(call) {}

  absl::StatusOr<Step> Bind() {
    call_.Ignore("softmax_precision");
    const int64_t shown = call_.Int("qk_matmul_output_mode", kProduct);
    STRIDER_RETURN_IF_ERROR(CheckRange("qk_matmul_output_mode", shown, 0, 3));
    if (call_.Has(kPastKey) != call_.Has(kPastValue) ||
        (call_.Has(kPastKey) && call_.Has(kLengths))) {
      return Invalid(
          "past_key goes with past_value, and without nonpad_kv_seqlen");
    }
    STRIDER_ASSIGN_OR_RETURN(const ValueId query,
                             ByHead(kQuery, "q_num_heads"));
    STRIDER_ASSIGN_OR_RETURN(const ValueId key, ByHead(kKey, "kv_num_heads"));
    STRIDER_ASSIGN_OR_RETURN(const ValueId value,
                             ByHead(kValue, "kv_num_heads"));
    const Shape q = e_.ShapeOf(query);
    const Shape k = e_.ShapeOf(key);
    const Shape v = e_.ShapeOf(value);
    if (k[0] != q[0] || k[3] != q[3] || k[1] < 1 || q[1] % k[1] != 0 ||
        v.dims().first(3) != k.dims().first(3)) {
      return Invalid("by head, Q is ", q, ", K ", k, " and V ", v,
                     ", which do not go together");
    }
    scores_ = {q[0], q[1], q[2], k[2]};
    STRIDER_RETURN_IF_ERROR(scores_.ByteSize(DType::kFloat32).status());
    STRIDER_RETURN_IF_ERROR(MakeBias());

    // The heads that share keys are so many more queries.
    const int64_t rows = q[1] / k[1] * q[2];
    const Shape grouped = {q[0], k[1], rows, k[2]};
    const int64_t macs = SaturatingProduct(scores_.num_elements(), q[3]);
    const float scale =
        call_.Float("scale", 1 / std::sqrt(static_cast<float>(q[3])));
    const Step product = {op::MatMul{{.transpose_b = true, .alpha = scale}},
                          {{DType::kFloat32, grouped}},
                          {macs, SaturatingProduct(macs, 2)}};
    ValueId stages[4];
    ValueId x =
        e_.Emit(product, {e_.Reshape(query, {q[0], k[1], rows, q[3]}), key})[0];
    stages[kProduct] = x = e_.Reshape(x, scores_);
    const float cap = call_.Float("softcap", 0);
    // ONNX changed these two after release, and left the opsets' numbers.
    const bool biased = bias_ != kNoValue;
    if (call_.opset() < 25 && call_.HasOutput(3) &&
        (shown == kCapped ? biased || cap > 0
                          : shown == kMasked && biased && cap > 0)) {
      return Unsupported("qk_matmul_output_mode ", shown,
                         ", which has two meanings before opset 25");
    }
    if (cap > 0) {
      x = e_.Op("Tanh", {e_.Op("Div", {x, e_.Scalar(cap)})});
      x = e_.Op("Mul", {x, e_.Scalar(cap)});
    }
    stages[kCapped] = x;
    stages[kMasked] = x = biased ? e_.Op("Add", {x, bias_}) : x;
    stages[kProbabilities] = x = e_.Op("Softmax", {x});
    x = e_.Op("MatMul", {e_.Reshape(x, grouped), value});
    x = UnlessAllMasked(e_.Reshape(x, {q[0], q[1], q[2], v[3]}));
    if (call_.shape(kQuery).rank() == 3) {
      x = e_.Reshape(e_.Transpose(x, {0, 2, 1, 3}),
                     {q[0], q[2], SaturatingProduct(q[1], v[3])});
    }
    if (shown == kProbabilities && call_.HasOutput(3)) {
      stages[shown] = UnlessAllMasked(stages[shown]);
    }
    return e_.Finish({x, key, value, stages[shown]});
  }

 private:
  // {batch, heads, length, size}, with any past before it.
  absl::StatusOr<ValueId> ByHead(Input input, const char* attribute) {
    const Shape& shape = call_.shape(input);
    ValueId x = e_.Input(input);
    const int64_t heads = call_.Int(attribute, 0);
    if (shape.rank() == 3 && heads > 0 && shape[2] % heads == 0) {
      x = e_.Transpose(
          e_.Reshape(x, {shape[0], shape[1], heads, shape[2] / heads}),
          {0, 2, 1, 3});
    } else if (shape.rank() != 4) {
      return Invalid("input ", input, " is ", shape,
                     " but must have rank 4, or rank 3 and ", attribute,
                     " that divides its last axis");
    }
    if (const int past = kPastKey + input - kKey;
        input != kQuery && call_.Has(past)) {
      x = e_.Op("Concat", {e_.Input(past), x}, {{"axis", int64_t{2}}});
    }
    STRIDER_RETURN_IF_ERROR(e_.status());
    return x;
  }

  void Allow(ValueId where) {
    bias_ = e_.Op("Where", {where, bias_ == kNoValue ? e_.Scalar(0) : bias_,
                            e_.Scalar(-INFINITY)});
  }

  // Keys beyond the end of the mask are left out.
  absl::Status AddMask() {
    const auto& [dtype, shape] = call_.type(kMask);
    STRIDER_RETURN_IF_ERROR(CheckAtLeast("the mask's rank", shape.rank(), 1));
    if (dtype == DType::kBool) {
      Allow(e_.Input(kMask));
    } else {
      bias_ = e_.Cast(e_.Input(kMask), DType::kFloat32);
    }
    if (const int64_t lacking = scores_[3] - shape[shape.rank() - 1];
        lacking > 0) {
      bias_ = e_.Op("Pad", {bias_, e_.List({0, lacking}), e_.Scalar(-INFINITY),
                            e_.List({-1})});
    }
    return CheckBroadcasts("the mask", e_.ShapeOf(bias_), scores_);
  }

  absl::Status MakeBias() {
    if (call_.Has(kMask)) STRIDER_RETURN_IF_ERROR(AddMask());
    const int64_t left = call_.Int("left_window_size", -1);
    int64_t right = call_.Int("right_window_size", -1);
    STRIDER_RETURN_IF_ERROR(
        CheckAtLeast("a window's size", std::min(left, right), -1));
    if (call_.Flag("is_causal")) right = 0;
    may_mask_all_ = call_.Has(kMask) || call_.Has(kLengths) || left >= 0;
    if (!call_.Has(kLengths) && left < 0 && right < 0) return absl::OkStatus();

    const ValueId keys = e_.Iota(scores_[3]);
    // Where the first query stands among the keys.
    ValueId first =
        e_.Integer(call_.Has(kPastKey) ? call_.shape(kPastKey)[2] : 0);
    if (call_.Has(kLengths)) {
      const ValueId lengths =
          e_.Reshape(e_.Input(kLengths), {scores_[0], 1, 1, 1});
      Allow(e_.Op("Less", {keys, lengths}));
      first = e_.Op("Sub", {lengths, e_.Integer(scores_[2])});
    }
    if (left < 0 && right < 0) return absl::OkStatus();
    const ValueId queries =
        e_.Op("Add", {e_.Reshape(e_.Iota(scores_[2]), {scores_[2], 1}), first});
    const auto within = [&](int64_t size, const char* move, const char* test) {
      if (size < 0) return;
      const ValueId reach =
          e_.Integer(std::min<int64_t>(size, int64_t{1} << 60));
      Allow(e_.Op(test, {keys, e_.Op(move, {queries, reach})}));
    };
    within(left, "Sub", "GreaterOrEqual");
    within(right, "Add", "LessOrEqual");
    return absl::OkStatus();
  }

  // A query that may attend to nothing gives zeros, not NaN.
  ValueId UnlessAllMasked(ValueId x) {
    if (!may_mask_all_) return x;
    const ValueId best = e_.Op("ReduceMax", {bias_, e_.List({-1})});
    return e_.Op("Where", {e_.Op("Equal", {best, e_.Scalar(-INFINITY)}),
                           e_.Scalar(0), x});
  }

  Call& call_;
  Expansion e_;
  Shape scores_;  // {batch, heads, queries, keys}
  ValueId bias_ = kNoValue;
  bool may_mask_all_ = false;
};

absl::StatusOr<Step> BindAttention(Call& call) {
  return Attention(call).Bind();
}

constexpr Operator kOperators[] = {{"Attention", BindAttention, 3, 7, 3, 3}};

}  // namespace

absl::Span<const Operator> AttentionOperators() { return kOperators; }

}  // namespace strider::model
