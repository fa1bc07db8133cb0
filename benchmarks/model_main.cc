// Runs a model once for each line of standard input, and prints the
// milliseconds, so that tools/race_peers.py can give other engines their turns.
//
//   model FILE.onnx INPUT.npy OUTPUT.npy THREADS [fast]
//
// The first output is saved before any is timed, for checking.

#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "strider/core/errors.h"
#include "strider/core/io/user_path.h"
#include "strider/core/npy.h"
#include "strider/core/status_macros.h"
#include "strider/measure/stopwatch.h"
#include "strider/model/executor.h"
#include "strider/model/onnx/data_files.h"
#include "strider/model/onnx/onnx.h"

namespace strider {
namespace {

absl::Status Serve(const std::vector<std::string>& arguments) {
  int threads = 0;
  const bool fast = arguments.size() == 5 && arguments[4] == "fast";
  if ((arguments.size() != 4 && !fast) ||
      !absl::SimpleAtoi(arguments[3], &threads)) {
    return Invalid(
        "usage: model FILE.onnx INPUT.npy OUTPUT.npy THREADS [fast]");
  }
  STRIDER_RETURN_IF_ERROR(EnterUsersDirectory());
  std::vector<std::string> inputs = {arguments[0], arguments[1]};
  for (const auto& file : model::DataFilesOf(arguments[0]))
    inputs.push_back(file);
  STRIDER_RETURN_IF_ERROR(CheckNotAnInput("OUTPUT", arguments[2], inputs));
  STRIDER_ASSIGN_OR_RETURN(const model::Model model,
                           model::LoadOnnx(arguments[0]));
  STRIDER_ASSIGN_OR_RETURN(const Tensor input, ReadNpy(arguments[1]));
  STRIDER_ASSIGN_OR_RETURN(Context context,
                           Context::Create({.threads = threads}));
  STRIDER_ASSIGN_OR_RETURN(
      model::Executor executor,
      model::Executor::Create(
          model, context,
          {.input_shapes = {input.shape()},
           .precision = fast ? Precision::kFast : Precision::kFloat32}));
  STRIDER_ASSIGN_OR_RETURN(std::vector<Tensor> outputs,
                           executor.AllocateOutputs());
  const std::vector<TensorView> views(outputs.begin(), outputs.end());
  const auto run = [&] { return executor.Run(context, {input}, views); };
  STRIDER_RETURN_IF_ERROR(run());
  STRIDER_RETURN_IF_ERROR(WriteNpy(arguments[2], outputs[0]));

  for (std::string line; std::getline(std::cin, line);) {
    const Stopwatch watch;
    STRIDER_RETURN_IF_ERROR(run());
    std::cout << 1000 * watch.seconds() << '\n' << std::flush;
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace strider

int main(int argc, char** argv) {
  const absl::Status status = strider::Serve({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << "model: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
