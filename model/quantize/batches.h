// Feeds samples through graphs, a batch at a time.

#ifndef STRIDER_MODEL_QUANTIZE_BATCHES_H_
#define STRIDER_MODEL_QUANTIZE_BATCHES_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/model/graph/graph.h"
#include "strider/model/quantize/quantize.h"
#include "strider/model/runtime/engine.h"

namespace strider::model {

using Inputs = absl::Span<const ConstTensorView>;

// Channels-last batches of the size that a graph fixes, or else of 1. The last
// is filled up with the first samples.
class Batches {
 public:
  using Progress = std::function<void(const QuantizeProgress&)>;

  static absl::StatusOr<Batches> Of(const Graph& graph, const Samples& samples,
                                    Progress progress);

  // No more than `limit` of the samples, evenly spread.
  Batches AtMost(int64_t limit) const;

  int64_t samples() const { return used_; }
  const std::vector<Shape>& shapes() const { return shapes_; }

  absl::Status ForEach(const std::string& phase,
                       absl::FunctionRef<absl::Status(Inputs)> visit) const;

 private:
  absl::StatusOr<std::vector<Tensor>> ReadSample(int64_t index) const;
  absl::StatusOr<std::vector<Tensor>> ReadBatch(int64_t index) const;

  Samples samples_;
  Progress progress_;
  int64_t used_ = 0;
  int64_t size_ = 1;
  std::vector<TensorType> sample_types_;
  std::vector<Shape> shapes_;
};

// Runs a graph for some of its values, which come out channels-last.
class Probe {
 public:
  // Without `values`, for the results of the graph's first stage.
  static absl::StatusOr<Probe> Create(Graph graph, const Context& context,
                                      const Batches& batches,
                                      absl::Span<const ValueId> values = {});

  absl::Status Run(Context& context, Inputs inputs);

  // In the order of `values`.
  const std::vector<Tensor>& results() const { return results_; }

 private:
  Probe(std::unique_ptr<Engine> engine, std::vector<Tensor> results)
      : engine_(std::move(engine)), results_(std::move(results)) {}

  std::unique_ptr<Engine> engine_;
  std::vector<Tensor> results_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_BATCHES_H_
