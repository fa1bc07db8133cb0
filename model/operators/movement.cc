// The operators that move elements, of any type.

#include "strider/ops/nn/movement.h"

#include <numeric>
#include <vector>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/fused.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

absl::StatusOr<Binding> BindConcat(Call& call) {
  const std::optional<int64_t> axis = call.Get<int64_t>("axis");
  if (!axis) return Invalid("'axis' is required");
  const DType dtype = call.type(0).dtype;
  std::vector<Shape> shapes;
  for (int i = 0; i < call.inputs(); ++i) {
    if (call.type(i).dtype != dtype) return Invalid("inputs differ in type");
    shapes.push_back(call.shape(i));
  }
  STRIDER_ASSIGN_OR_RETURN(const Shape output, nn::ConcatShape(shapes, *axis));
  return Binding{.outputs = {{dtype, output}},
                 .run = [axis = *axis](const KernelArgs& args) {
                   return nn::Concat(args.context, axis, args.in, args.out[0]);
                 }};
}

absl::StatusOr<Binding> BindTranspose(Call& call) {
  const Shape& input = call.shape(0);
  Integers reversed(input.rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  Integers order = call.Get<Integers>("perm").value_or(reversed);
  STRIDER_ASSIGN_OR_RETURN(const Shape output, nn::PermutedShape(input, order));
  for (int64_t& axis : order) axis += axis < 0 ? input.rank() : 0;
  const auto same_bytes = [=](Layout from, Layout to) {
    for (int i = 0; i < output.rank(); ++i) {
      if (output[i] > 1 &&
          output.Stride(i, to) != input.Stride(order[i], from)) {
        return false;
      }
    }
    return true;
  };
  return Binding{
      .outputs = {{call.type(0).dtype, output}},
      .run =
          [order](const KernelArgs& args) {
            return nn::Permute(args.context, order, args.in[0], args.out[0]);
          },
      .layout = Layout::kContiguous,
      .relabel = [same_bytes](Layout from) -> std::optional<Layout> {
        for (const Layout to : {Layout::kContiguous, Layout::kChannelsLast}) {
          if (same_bytes(from, to)) return to;
        }
        return std::nullopt;
      }};
}

absl::StatusOr<Binding> BindSlice(Call& call) {
  const Shape& input = call.shape(0);
  STRIDER_ASSIGN_OR_RETURN(const Integers starts, call.List("starts", 1));
  STRIDER_ASSIGN_OR_RETURN(const Integers ends, call.List("ends", 2));
  const size_t count = starts.size();
  Integers leading(count);
  std::iota(leading.begin(), leading.end(), 0);
  STRIDER_ASSIGN_OR_RETURN(const Integers axes, call.List("axes", 3, leading));
  STRIDER_ASSIGN_OR_RETURN(const Integers steps,
                           call.List("steps", 4, Integers(count, 1)));
  if (ends.size() != count || axes.size() != count || steps.size() != count) {
    return Invalid("starts, ends, axes and steps differ in length");
  }
  std::vector<nn::SliceRange> ranges;
  for (size_t i = 0; i < count; ++i) {
    STRIDER_ASSIGN_OR_RETURN(const int axis, AxisIn(input.rank(), axes[i]));
    // Going backwards from before the front, ONNX keeps the first element.
    const int64_t start = starts[i] < -input[axis] ? 0 : starts[i];
    ranges.push_back({axis, start, ends[i], steps[i]});
  }
  STRIDER_ASSIGN_OR_RETURN(const Shape shape, nn::SlicedShape(input, ranges));
  const TensorType output = {call.type(0).dtype, shape};
  return Binding{.outputs = {output},
                 .cost = {.bytes_read = output.bytes()},
                 .run = [ranges](const KernelArgs& args) {
                   return nn::Slice(args.context, ranges, args.in[0],
                                    args.out[0]);
                 }};
}

absl::StatusOr<Binding> BindSplit(Call& call) {
  const Shape& input = call.shape(0);
  STRIDER_ASSIGN_OR_RETURN(const int axis,
                           AxisIn(input.rank(), call.Int("axis", 0)));
  const int parts = call.outputs();
  Integers even(parts, CeilDiv(input[axis], parts));
  if (call.Get<int64_t>("num_outputs") == parts) {
    even.back() = input[axis] - (parts - 1) * even[0];
  }
  STRIDER_ASSIGN_OR_RETURN(const Integers sizes, call.List("split", 1, even));
  const auto mismatch = [&] {
    return Invalid("the sizes do not split axis ", axis, " of ",
                   input.ToString(), " into ", parts, " outputs");
  };
  Binding binding;
  std::vector<nn::SliceRange> ranges;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    if (size < 0 || size > input[axis] - start) return mismatch();
    ranges.push_back({axis, start, start + size});
    binding.outputs.push_back(call.type(0));
    binding.outputs.back().shape[axis] = size;
    start += size;
  }
  if (start != input[axis] || std::ssize(sizes) != parts) return mismatch();
  binding.run = [ranges](const KernelArgs& args) -> absl::Status {
    for (size_t i = 0; i < ranges.size(); ++i) {
      STRIDER_RETURN_IF_ERROR(
          nn::Slice(args.context, {&ranges[i], 1}, args.in[0], args.out[i]));
    }
    return absl::OkStatus();
  };
  return binding;
}

absl::StatusOr<Binding> BindGather(Call& call) {
  const int64_t axis = call.Int("axis", 0);
  STRIDER_ASSIGN_OR_RETURN(
      const Shape shape, nn::GatheredShape(call.shape(0), axis, call.shape(1)));
  const DType dtype = call.type(0).dtype;
  STRIDER_ASSIGN_OR_RETURN(const int64_t bytes, shape.ByteSize(dtype));
  return Binding{.outputs = {{dtype, shape}},
                 .cost = {.bytes_read = bytes + call.type(1).bytes()},
                 .run =
                     [axis](const KernelArgs& args) {
                       return nn::Gather(args.context, axis, args.in[0],
                                         args.in[1], args.out[0]);
                     },
                 .layout = Layout::kContiguous};
}

absl::StatusOr<Binding> BindExpand(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(const Integers dims, call.List("shape", 1));
  STRIDER_RETURN_IF_ERROR(Shape(dims).ByteSize(call.type(0).dtype).status());
  STRIDER_ASSIGN_OR_RETURN(const Shape output,
                           nn::BroadcastShape(call.shape(0), Shape(dims)));
  return Binding{.outputs = {{call.type(0).dtype, output}},
                 .run = [](const KernelArgs& args) {
                   return nn::Copy(args.context, args.in[0], args.out[0]);
                 }};
}

absl::StatusOr<nn::PadMode> PadModeNamed(const std::string& name) {
  if (name == "constant") return nn::PadMode::kConstant;
  if (name == "reflect") return nn::PadMode::kReflect;
  if (name == "edge") return nn::PadMode::kEdge;
  if (name == "wrap") return nn::PadMode::kWrap;
  return Invalid("mode is ", Quoted(name),
                 ", not constant, reflect, edge or wrap");
}

absl::StatusOr<Binding> BindPad(Call& call) {
  const TensorType& input = call.type(0);
  const int rank = input.shape.rank();
  STRIDER_ASSIGN_OR_RETURN(const nn::PadMode mode,
                           PadModeNamed(call.String("mode", "constant")));
  STRIDER_ASSIGN_OR_RETURN(const Integers pads, call.List("pads", 1));
  Integers all(rank);
  std::iota(all.begin(), all.end(), 0);
  STRIDER_ASSIGN_OR_RETURN(const Integers axes, call.List("axes", 3, all));
  if (pads.size() != 2 * axes.size()) {
    return Invalid("has ", pads.size(), " pads for ", axes.size(), " axes");
  }
  Integers before(rank);
  Integers after(rank);
  for (size_t i = 0; i < axes.size(); ++i) {
    STRIDER_ASSIGN_OR_RETURN(const int axis, AxisIn(rank, axes[i]));
    before[axis] = pads[i];
    after[axis] = pads[i + axes.size()];
  }
  STRIDER_ASSIGN_OR_RETURN(const Shape output,
                           nn::PaddedShape(input.shape, {before, after, mode}));
  const float value = call.Float("value", 0);
  return Binding{
      .outputs = {{input.dtype, output}},
      .run = [=, value_is_input = call.Has(2)](const KernelArgs& args) {
        nn::PadOptions options = {before, after, mode};
        if (value_is_input) {
          options.value = args.in[2];
        } else if (value != 0) {
          options.value = ConstTensorView(&value, {});
        }
        return nn::Pad(args.context, options, args.in[0], args.out[0]);
      }};
}

// Name, bind function, fewest and most inputs, float and learnable inputs.
constexpr Operator kOperators[] = {
    {"Concat", BindConcat, 1, kAny, 0},    {"Expand", BindExpand, 2, 2, 0},
    {"Gather", BindGather, 2, 2, 0},       {"Pad", BindPad, 1, 4, 0, 1},
    {"Slice", BindSlice, 1, 5, 0},         {"Split", BindSplit, 1, 2, 0},
    {"Transpose", BindTranspose, 1, 1, 0},
};

}  // namespace

Binding ChannelShuffleBinding(const TensorType& type, int64_t groups) {
  const Shape& shape = type.shape;
  const int64_t members = shape[1] / groups;
  const int64_t pixels = Shape(shape.dims().subspan(2)).num_elements();
  const Shape nhwc = {shape[0], pixels, groups, members};
  const Shape nchw = {shape[0], groups, members, pixels};
  return {.outputs = {type},
          .run =
              [=](const KernelArgs& args) {
                const ConstTensorView& input = args.in[0];
                const TensorView output =
                    Reshaped(args.out[0], {shape[0], pixels, members, groups});
                return input.layout() == Layout::kChannelsLast
                           ? nn::Permute(args.context, {0, 1, 3, 2},
                                         Reshaped(input, nhwc), output)
                           : nn::Permute(args.context, {0, 3, 2, 1},
                                         Reshaped(input, nchw), output);
              },
          .layout = Layout::kChannelsLast};
}

absl::Span<const Operator> MovementOperators() { return kOperators; }

}  // namespace strider::model
