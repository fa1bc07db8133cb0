// Samples as a graph takes them, a batch at a time.

#ifndef STRIDER_MODEL_QUANTIZE_BATCHES_H_
#define STRIDER_MODEL_QUANTIZE_BATCHES_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/model/analysis/input_types.h"
#include "strider/model/graph/graph.h"
#include "strider/model/quantize/quantize.h"

namespace strider::model {

using Inputs = absl::Span<const ConstTensorView>;

// Channels-last batches. Samples are stacked to a size that the graph fixes,
// and those of the last batch repeat to fill it. The graph must outlive this.
class Batches {
 public:
  using Progress = std::function<void(const QuantizeProgress&)>;

  static absl::StatusOr<Batches> Of(const Graph& graph, const Samples& samples,
                                    Progress progress);

  // No more than `limit` of the samples, evenly spread.
  Batches AtMost(int64_t limit) const;

  int64_t samples() const { return used_; }
  int64_t size() const { return size_; }  // To which rows are stacked.
  const std::vector<Shape>& shapes() const { return shapes_; }  // Of the first.

  absl::Status ForEach(const std::string& phase,
                       absl::FunctionRef<absl::Status(Inputs)> visit) const;

  // Also gives the numbers of the samples that are in the batch.
  absl::Status ForEachNumbered(
      const std::string& phase,
      absl::FunctionRef<absl::Status(Inputs, absl::Span<const int64_t>)> visit)
      const;

 private:
  using Sample = std::vector<Tensor>;

  bool IsRow(const Sample& sample) const;
  std::vector<Shape> BatchShapes(const Sample& sample) const;
  absl::StatusOr<Sample> Read(int64_t number) const;
  absl::StatusOr<Sample> Stack(const std::vector<Sample>& rows) const;

  const Graph* graph_ = nullptr;
  Samples samples_;
  Progress progress_;
  int64_t used_ = 0;
  int64_t size_ = 1;
  std::vector<Shape> shapes_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_BATCHES_H_
