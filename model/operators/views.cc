// The operators that keep the elements in row-major order.

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

Step ViewAs(const TensorType& input, const Shape& output) {
  return ReshapeStep({input.dtype, output});
}

absl::StatusOr<Step> BindIdentity(Call& call) {
  return ViewAs(call.type(0), call.shape(0));
}

absl::StatusOr<Step> BindDropout(Call& call) {
  call.Ignore("ratio");
  call.Ignore("seed");
  call.Ignore("is_test");
  if (call.Has(2)) {
    STRIDER_ASSIGN_OR_RETURN(const long double training,
                             call.Number("training_mode", 2));
    if (training != 0) {
      STRIDER_ASSIGN_OR_RETURN(const long double ratio,
                               call.Has(1) ? call.Number("ratio", 1) : 0.5);
      if (ratio != 0) return Unsupported("training mode");
    }
  }
  call.Take(1);
  if (!call.HasOutput(1)) return BindIdentity(call);
  Expansion e(call);
  const ValueId kept =
      e.Scalar(1, call.opset() < 10 ? call.dtype(0) : DType::kBool);
  return e.Finish({e.Input(0), e.Expand(kept, call.shape(0))});
}

absl::StatusOr<Step> BindFlatten(Call& call) {
  const Shape& input = call.shape(0);
  int64_t axis = call.Int("axis", 1);
  if (axis != input.rank()) {
    STRIDER_ASSIGN_OR_RETURN(axis, AxisIn(input.rank(), axis));
  }
  return ViewAs(call.type(0),
                {Shape(input.dims().first(axis)).num_elements(),
                 Shape(input.dims().subspan(axis)).num_elements()});
}

absl::StatusOr<Step> BindReshape(Call& call) {
  const Shape& input = call.shape(0);
  STRIDER_ASSIGN_OR_RETURN(const Integers wanted, call.List("shape", 1));
  const auto mismatch = [&] {
    return Invalid("cannot reshape ", input, " to [",
                   Printable(absl::StrJoin(wanted, ", ")), "]");
  };
  const bool zero_copies = call.Int("allowzero", 0) == 0;
  Shape output(wanted);
  std::optional<int> inferred;
  for (int i = 0; i < output.rank(); ++i) {
    if (output[i] == 0 && zero_copies) {
      if (i >= input.rank()) return mismatch();
      output[i] = input[i];
    } else if (output[i] == -1 && !inferred) {
      inferred = i;
      output[i] = 1;
    }
  }
  if (!output.ByteSize(call.type(0).dtype).ok()) return mismatch();
  if (inferred) {
    if (output.num_elements() == 0) return mismatch();
    output[*inferred] = input.num_elements() / output.num_elements();
  }
  if (output.num_elements() != input.num_elements()) return mismatch();
  return ViewAs(call.type(0), output);
}

// Which of `rank` axes are in the list.
absl::StatusOr<std::vector<bool>> Marked(const Integers& axes, int rank) {
  std::vector<bool> marked(rank);
  for (const int64_t given : axes) {
    STRIDER_ASSIGN_OR_RETURN(const int axis, AxisIn(rank, given));
    if (marked[axis]) return Invalid("axis ", given, " is given twice");
    marked[axis] = true;
  }
  return marked;
}

absl::StatusOr<Step> BindSqueeze(Call& call) {
  const Shape& input = call.shape(0);
  STRIDER_ASSIGN_OR_RETURN(const Integers axes,
                           call.List("axes", 1, Integers{}));
  STRIDER_ASSIGN_OR_RETURN(const std::vector<bool> dropped,
                           Marked(axes, input.rank()));
  Integers dims;
  for (int i = 0; i < input.rank(); ++i) {
    if (dropped[i] && input[i] != 1) {
      return Invalid("axis ", i, " of ", input, " is not 1");
    }
    if (axes.empty() ? input[i] != 1 : !dropped[i]) dims.push_back(input[i]);
  }
  return ViewAs(call.type(0), Shape(dims));
}

absl::StatusOr<Step> BindUnsqueeze(Call& call) {
  const Shape& input = call.shape(0);
  STRIDER_ASSIGN_OR_RETURN(const Integers axes, call.List("axes", 1));
  STRIDER_ASSIGN_OR_RETURN(const std::vector<bool> added,
                           Marked(axes, input.rank() + axes.size()));
  Integers dims;
  int next = 0;
  for (const bool is_new : added) dims.push_back(is_new ? 1 : input[next++]);
  return ViewAs(call.type(0), Shape(dims));
}

constexpr Operator OfAnyType(std::string_view name,
                             decltype(Operator::bind) bind, int max_inputs) {
  return {.name = name,
          .bind = bind,
          .max_inputs = max_inputs,
          .float_inputs = 0,
          .learnable_inputs = 1};
}

constexpr Operator kOperators[] = {
    OfAnyType("Dropout", BindDropout, 3),
    OfAnyType("Flatten", BindFlatten, 1),
    OfAnyType("Identity", BindIdentity, 1),
    OfAnyType("Reshape", BindReshape, 2),
    OfAnyType("Squeeze", BindSqueeze, 2),
    OfAnyType("Unsqueeze", BindUnsqueeze, 2),
};

}  // namespace

absl::Span<const Operator> ViewOperators() { return kOperators; }

}  // namespace strider::model
