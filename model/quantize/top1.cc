#include <algorithm>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/quantize/output_errors.h"
#include "strider/model/quantize/quantize.h"
#include "strider/model/quantize/runner.h"

namespace strider::model {
Metric Top1(Context& context, Samples samples, std::vector<int64_t> labels) {
  const auto score = [&context, samples = std::move(samples),
                      labels = std::move(labels)](
                         const Model& model) -> absl::StatusOr<double> {
    if (std::ssize(labels) != samples.count)
      return Invalid("there are ", labels.size(), " labels for ", samples.count,
                     " samples");
    const Graph& graph = ModelAccess::GraphOf(model);
    STRIDER_ASSIGN_OR_RETURN(const Batches batches,
                             Batches::Of(graph, samples, nullptr));
    Runner runner(graph, context);
    double right = 0;
    const auto count = [&](Inputs inputs,
                           absl::Span<const int64_t> numbers) -> absl::Status {
      STRIDER_RETURN_IF_ERROR(runner.Run(inputs));
      if (runner.results().empty()) return Invalid("the model has no scores");
      const Tensor& scores = runner.results()[0];
      const std::vector<int64_t> classes = BestClasses(scores);
      if (classes.size() < numbers.size()) {
        return Invalid("the first output is ", scores.dtype(), " ",
                       scores.shape(),
                       " but for top-1 must be float32, samples x classes");
      }
      // A lone sample has all the rows. Others may be followed by repeats.
      const size_t rows = numbers.size() == 1 ? classes.size() : 1;
      for (size_t i = 0; i < numbers.size(); ++i) {
        const int64_t label = labels[numbers[i]];
        if (label < 0 || label >= scores.shape()[1]) {
          return Invalid("a label is ", label,
                         " but the model's classes are 0 to ",
                         scores.shape()[1] - 1);
        }
        right += static_cast<double>(
                     std::count(&classes[i], &classes[i] + rows, label)) /
                 rows;
      }
      return absl::OkStatus();
    };
    STRIDER_RETURN_IF_ERROR(batches.ForEachNumbered("", count));
    return 100 * right / samples.count;
  };
  return {"top-1", score};
}

}  // namespace strider::model
