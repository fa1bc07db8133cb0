// A shared library with Strider inside, as an embedder would make one.

#include <iostream>
#include <vector>

#include "strider/core/status_macros.h"
#include "strider/model/executor.h"
#include "strider/model/onnx/onnx.h"

namespace strider::model {
namespace {

absl::Status Apply(const char* path, float& value) {
  STRIDER_ASSIGN_OR_RETURN(const Model model, LoadOnnx(path));
  STRIDER_ASSIGN_OR_RETURN(Context context, Context::Create({.threads = 2}));
  STRIDER_ASSIGN_OR_RETURN(const std::vector<Tensor> outputs,
                           RunModel(model, context, {{&value, {1}}}));
  value = outputs[0].data<float>()[0];
  return absl::OkStatus();
}

}  // namespace
}  // namespace strider::model

// Replaces `value` with what the model makes of it.
extern "C" bool ApplyModel(const char* path, float* value) {
  const absl::Status status = strider::model::Apply(path, *value);
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok();
}
