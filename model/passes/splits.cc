#include <optional>
#include <utility>
#include <vector>

#include "strider/model/passes/passes.h"

namespace strider::model {
namespace {

void CutApart(Rewriter& rewriter, const Step& split) {
  std::vector<Fusion> slices;
  for (const nn::SliceRange& range : split.As<op::Split>()->parts) {
    const TensorType& type = split.output_types[slices.size()];
    slices.push_back({{.op = op::Slice{{range}},
                       .output_types = {type},
                       .cost = {.bytes_read = type.bytes()},
                       .inputs = {split.inputs[0]},
                       .outputs = {split.outputs[slices.size()]},
                       .layer = split.layer}});
  }
  slices[0].parts = {&split};
  rewriter.Replace(split, std::move(slices));
}

// How many of the inputs, from `first`, are the slices of one whole tensor.
size_t CountSlices(const Rewriter& rewriter, const Step& concat, size_t first) {
  const int axis = concat.As<op::Concat>()->axis;
  const Step* head = rewriter.Producer(concat.inputs[first]);
  int64_t size = 0;
  for (size_t i = first; i < concat.inputs.size(); ++i) {
    const Step* slice = rewriter.Producer(concat.inputs[i]);
    if (slice == nullptr || !slice->As<op::Slice>() ||
        slice->inputs[0] != head->inputs[0])
      break;
    const Shape& whole = rewriter.TypeOf(slice->inputs[0]).shape;
    const std::optional<Cut> cut = CutOf(*slice, whole);
    if (!cut || cut->axis != axis || cut->start != size) break;
    size += slice->output_types[0].shape[axis];
    if (size == whole[axis]) return i + 1 - first;
  }
  return 0;
}

void Rejoin(Rewriter& rewriter, const Step& concat) {
  Step joined = concat;
  joined.inputs.clear();
  for (size_t i = 0; i < concat.inputs.size();) {
    const size_t slices = CountSlices(rewriter, concat, i);
    const ValueId id = concat.inputs[i];
    joined.inputs.push_back(slices > 0 ? rewriter.Producer(id)->inputs[0] : id);
    i += slices > 0 ? slices : 1;
  }
  if (joined.inputs != concat.inputs)
    rewriter.Replace(concat, {{std::move(joined), {&concat}}});
}

}  // namespace

Program SimplifySplits(Program program) {
  const std::vector<int> uses = program.CountUses();
  program = Rewriter::Apply(std::move(program),
                            [](Rewriter& rewriter, const Step& step) {
                              if (step.As<op::Split>()) {
                                CutApart(rewriter, step);
                              } else if (step.As<op::Concat>()) {
                                Rejoin(rewriter, step);
                              }
                            });
  return DropUnread(std::move(program), uses);
}

}  // namespace strider::model
