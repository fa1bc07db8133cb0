#include "strider/model/cuda/lowering.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/model/cuda/operators.h"
#include "strider/model/graph/errors.h"

namespace strider::model {
namespace {

// Constants may be of any type: most of those are shapes and axes.
absl::Status CheckTypes(const Step& step, const Program& program) {
  for (const auto* ids : {&step.inputs, &step.outputs}) {
    for (const ValueId id : *ids) {
      if (id == kNoValue || program.values[id].constant) continue;
      const DType dtype = program.TypeOf(id).dtype;
      if (dtype != DType::kFloat32) return Unsupported(DTypeName(dtype));
    }
  }
  return absl::OkStatus();
}

// The error says what about the step the GPU lacks, if not all of it.
absl::StatusOr<KernelMaker> Lower(const Analysis& analysis, const Step& step,
                                  const Program& program, bool is_copy) {
  STRIDER_RETURN_IF_ERROR(CheckTypes(step, program));
  if (is_copy) return CopyOnGpu();
  if (step.layer == kNoLayer) return Unsupported("");
  // This is also what the idioms of several layers become.
  if (step.binding.unary) return UnaryOnGpu(*step.binding.unary);
  const Node& node = *analysis.layers[step.layer].node;
  const GpuOperator* op = FindGpuOperator(node.op);
  if (op == nullptr) return Unsupported("");
  for (const int layer : step.fused) {
    const std::string& fused = analysis.layers[layer].node->op;
    if (std::count(op->absorbs.begin(), op->absorbs.end(), fused) == 0) {
      return Unsupported("fused with ", Printable(fused));
    }
  }
  const std::vector<Operand> operands = OperandsOf(step.inputs, program.values);
  Call call(node, operands);
  return op->lower(call, step.binding);
}

}  // namespace

absl::Status LowerToGpu(const Analysis& analysis, size_t first_copy,
                        Program& program) {
  std::vector<std::string> lacking;
  for (size_t i = 0; i < program.steps.size(); ++i) {
    Step& step = program.steps[i];
    absl::StatusOr<KernelMaker> maker =
        Lower(analysis, step, program, /*is_copy=*/i >= first_copy);
    if (maker.ok()) {
      step.binding.prepare = *std::move(maker);
      continue;
    }
    if (!absl::IsUnimplemented(maker.status())) return maker.status();
    std::string name = step.layer == kNoLayer
                           ? "a copy"
                           : Printable(analysis.layers[step.layer].node->op);
    if (!maker.status().message().empty()) {
      absl::StrAppend(&name, " (", maker.status().message(), ")");
    }
    if (std::count(lacking.begin(), lacking.end(), name) == 0) {
      lacking.push_back(std::move(name));
    }
  }
  if (lacking.empty()) return absl::OkStatus();
  return Unsupported("cannot run the model on a GPU; backend cuda lacks: ",
                     absl::StrJoin(lacking, ", "));
}

}  // namespace strider::model
