#include "strider/model/quantize/batches.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/model/analysis/input_types.h"
#include "strider/model/graph/errors.h"

namespace strider::model {
absl::StatusOr<Batches> Batches::Of(const Graph& graph, const Samples& samples,
                                    Progress progress) {
  if (samples.count < 1 || !samples.read) {
    return Invalid("there are no samples, but there must be at least one");
  }
  Batches batches;
  batches.graph_ = &graph;
  batches.samples_ = samples;
  batches.progress_ = std::move(progress);
  batches.used_ = samples.count;
  for (const ValueId id : graph.inputs) {
    const auto& axes = graph.values[id].declared->axes;
    if (!axes || axes->empty() || !axes->front().fixed) continue;
    batches.size_ = std::max(batches.size_, *axes->front().size);
  }
  STRIDER_ASSIGN_OR_RETURN(const Sample first, batches.Read(0));
  batches.shapes_ = batches.BatchShapes(first);
  return batches;
}

Batches Batches::AtMost(int64_t limit) const {
  Batches fewer = *this;
  fewer.used_ = std::min(used_, limit);
  return fewer;
}

bool Batches::IsRow(const Sample& sample) const {
  return size_ > 1 && std::ranges::all_of(sample, [](const Tensor& tensor) {
           return tensor.shape().rank() > 0 && tensor.shape()[0] == 1;
         });
}

std::vector<Shape> Batches::BatchShapes(const Sample& sample) const {
  std::vector<Shape> shapes;
  for (const Tensor& tensor : sample) {
    shapes.push_back(tensor.shape());
    if (IsRow(sample)) shapes.back()[0] = size_;
  }
  return shapes;
}

absl::StatusOr<Batches::Sample> Batches::Read(int64_t number) const {
  STRIDER_ASSIGN_OR_RETURN(Sample sample, samples_.read(number));
  const std::string place = absl::StrCat("sample ", number);
  STRIDER_RETURN_IF_ERROR(At(place, CheckInputCount(*graph_, sample.size())));
  STRIDER_RETURN_IF_ERROR(
      At(place, InputTypes::Choose(*graph_, BatchShapes(sample)).status()));
  for (size_t i = 0; i < sample.size(); ++i) {
    Tensor& tensor = sample[i];
    const DType dtype = graph_->values[graph_->inputs[i]].declared->dtype;
    if (tensor.dtype() != dtype)
      return Invalid(place, " is ", tensor.dtype(), " but must be ", dtype);
    if (!std::ranges::all_of(tensor.elements<float>(),
                             [](float x) { return std::isfinite(x); }))
      return Invalid(place, " holds NaN or an infinity");
    if (tensor.layout() == Layout::kChannelsLast) continue;
    STRIDER_ASSIGN_OR_RETURN(tensor,
                             Tensor::CopyOf(tensor, Layout::kChannelsLast));
  }
  return sample;
}

absl::StatusOr<Batches::Sample> Batches::Stack(
    const std::vector<Sample>& rows) const {
  Sample batch;
  for (const Shape& shape : BatchShapes(rows[0])) {
    const size_t i = batch.size();
    STRIDER_ASSIGN_OR_RETURN(
        Tensor tensor,
        Tensor::Allocate(rows[0][i].dtype(), shape, Layout::kChannelsLast));
    const int64_t bytes = BytesOf(rows[0][i]);
    for (int64_t row = 0; row < size_; ++row) {
      const Tensor& part = rows[row % rows.size()][i];
      if (part.shape() != rows[0][i].shape()) {
        return Invalid("samples of ", rows[0][i].shape(), " and ", part.shape(),
                       " cannot share a batch, whose size the model fixes");
      }
      std::copy_n(static_cast<const char*>(part.view().raw_data()), bytes,
                  static_cast<char*>(tensor.view().raw_data()) + row * bytes);
    }
    batch.push_back(std::move(tensor));
  }
  return batch;
}

absl::Status Batches::ForEachNumbered(
    const std::string& phase,
    absl::FunctionRef<absl::Status(Inputs, absl::Span<const int64_t>)> visit)
    const {
  const auto show = [&](const Sample& batch,
                        absl::Span<const int64_t> numbers) {
    return visit(std::vector<ConstTensorView>(batch.begin(), batch.end()),
                 numbers);
  };
  std::vector<Sample> rows;
  std::vector<int64_t> numbers;
  if (progress_) progress_({phase, 0, used_});
  for (int64_t i = 0; i < used_; ++i) {
    const auto number =
        static_cast<int64_t>(static_cast<__int128>(i) * samples_.count / used_);
    STRIDER_ASSIGN_OR_RETURN(Sample sample, Read(number));
    if (IsRow(sample)) {
      rows.push_back(std::move(sample));
      numbers.push_back(number);
    } else {
      STRIDER_RETURN_IF_ERROR(show(sample, {number}));
    }
    if (std::ssize(rows) == size_ || (i + 1 == used_ && !rows.empty())) {
      STRIDER_ASSIGN_OR_RETURN(const Sample batch,
                               Stack(std::exchange(rows, {})));
      STRIDER_RETURN_IF_ERROR(show(batch, std::exchange(numbers, {})));
    }
    if (progress_) progress_({phase, i + 1, used_});
  }
  return absl::OkStatus();
}

absl::Status Batches::ForEach(
    const std::string& phase,
    absl::FunctionRef<absl::Status(Inputs)> visit) const {
  return ForEachNumbered(
      phase, [&](Inputs inputs, absl::Span<const int64_t> /*numbers*/) {
        return visit(inputs);
      });
}

}  // namespace strider::model
