#include "strider/model/quantize/batches.h"

#include <algorithm>
#include <cmath>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/model/analysis/input_types.h"
#include "strider/model/graph/errors.h"

namespace strider::model {

absl::StatusOr<Batches> Batches::Of(const Graph& graph, const Samples& samples,
                                    Progress progress) {
  if (samples.count < 1 || !samples.read) {
    return Invalid("there are no samples, but there must be at least one");
  }
  Batches batches;
  batches.samples_ = samples;
  batches.progress_ = std::move(progress);
  batches.used_ = samples.count;
  STRIDER_ASSIGN_OR_RETURN(const std::vector<Tensor> first, samples.read(0));
  STRIDER_RETURN_IF_ERROR(CheckInputCount(graph, first.size()));
  for (const ValueId id : graph.inputs) {
    const auto& axes = graph.values[id].declared->axes;
    if (!axes || axes->empty() || !axes->front().fixed) continue;
    batches.size_ = std::max(batches.size_, *axes->front().size);
  }
  for (const Tensor& tensor : first) {
    Shape shape = tensor.shape();
    if (shape.rank() == 0 || shape[0] != 1) {
      return Invalid("a sample is ", shape, " but must have a first axis of 1");
    }
    batches.sample_types_.push_back({tensor.dtype(), shape});
    shape[0] = batches.size_;
    batches.shapes_.push_back(shape);
  }
  STRIDER_RETURN_IF_ERROR(InputTypes::Choose(graph, batches.shapes_).status());
  return batches;
}

Batches Batches::AtMost(int64_t limit) const {
  Batches fewer = *this;
  fewer.used_ = std::min(used_, limit);
  return fewer;
}

absl::StatusOr<std::vector<Tensor>> Batches::ReadSample(int64_t index) const {
  STRIDER_ASSIGN_OR_RETURN(std::vector<Tensor> sample, samples_.read(index));
  if (sample.size() != sample_types_.size()) {
    return Invalid("sample ", index, " has ", sample.size(),
                   " tensors but the first has ", sample_types_.size());
  }
  for (size_t i = 0; i < sample.size(); ++i) {
    const auto& [dtype, shape] = sample_types_[i];
    if (sample[i].dtype() != dtype || sample[i].shape() != shape) {
      return Invalid("sample ", index, " is ", sample[i].dtype(), " ",
                     sample[i].shape(), " but the first is ", dtype, " ",
                     shape);
    }
    if (!std::ranges::all_of(sample[i].elements<float>(),
                             [](float x) { return std::isfinite(x); })) {
      return Invalid("sample ", index, " holds NaN or an infinity");
    }
    STRIDER_ASSIGN_OR_RETURN(sample[i],
                             Tensor::CopyOf(sample[i], Layout::kChannelsLast));
  }
  return sample;
}

absl::StatusOr<std::vector<Tensor>> Batches::ReadBatch(int64_t index) const {
  std::vector<Tensor> batch;
  for (size_t i = 0; i < shapes_.size(); ++i) {
    STRIDER_ASSIGN_OR_RETURN(
        Tensor tensor, Tensor::Allocate(sample_types_[i].dtype, shapes_[i],
                                        Layout::kChannelsLast));
    batch.push_back(std::move(tensor));
  }
  for (int64_t row = 0; row < size_; ++row) {
    const __int128 place = (index * size_ + row) % used_;
    STRIDER_ASSIGN_OR_RETURN(
        const std::vector<Tensor> sample,
        ReadSample(static_cast<int64_t>(place * samples_.count / used_)));
    for (size_t i = 0; i < batch.size(); ++i) {
      const int64_t bytes = sample_types_[i].bytes();
      std::copy_n(static_cast<const char*>(sample[i].view().raw_data()), bytes,
                  static_cast<char*>(batch[i].view().raw_data()) + row * bytes);
    }
  }
  return batch;
}

absl::Status Batches::ForEach(
    const std::string& phase,
    absl::FunctionRef<absl::Status(Inputs)> visit) const {
  if (progress_) progress_({phase, 0, used_});
  for (int64_t i = 0; i < CeilDiv(used_, size_); ++i) {
    STRIDER_ASSIGN_OR_RETURN(const std::vector<Tensor> batch, ReadBatch(i));
    STRIDER_RETURN_IF_ERROR(
        visit(std::vector<ConstTensorView>(batch.begin(), batch.end())));
    if (progress_) progress_({phase, std::min(used_, (i + 1) * size_), used_});
  }
  return absl::OkStatus();
}

absl::StatusOr<Probe> Probe::Create(Graph graph, const Context& context,
                                    const Batches& batches,
                                    absl::Span<const ValueId> values) {
  if (!values.empty()) graph.outputs.clear();
  for (const ValueId id : values) graph.outputs.push_back({"", id});
  STRIDER_ASSIGN_OR_RETURN(const Analysis analysis,
                           Analyze(graph, batches.shapes()));
  STRIDER_ASSIGN_OR_RETURN(
      std::unique_ptr<Engine> engine,
      Engine::Create(analysis, context, Layout::kChannelsLast, /*fuse=*/true));
  STRIDER_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                           engine->Allocate(engine->plan().program.outputs));
  return Probe(std::move(engine), std::move(results));
}

absl::Status Probe::Run(Context& context, Inputs inputs) {
  return engine_->Run(
      context, inputs,
      std::vector<TensorView>(results_.begin(), results_.end()));
}

}  // namespace strider::model
