#include <algorithm>
#include <utility>
#include <vector>

#include "strider/core/arithmetic.h"
#include "strider/model/passes/passes.h"

namespace strider::model {
namespace {

// These are not the machine's own, or the results would depend on it.
constexpr int64_t kLeastWideBytes = int64_t{3} << 19;
constexpr int64_t kStripBytes = int64_t{1} << 19;
// Each strip has weights of its own, and computes again the rows that it
// shares.
constexpr int64_t kMostStrips = 32;
constexpr int64_t kMostWeightBytes = int64_t{1} << 17;
constexpr int64_t kLeastRowsForEachShared = 6;

// Null unless it is a 2-D convolution of one image, with small constant
// weights.
const ConvolutionOptions* OptionsOf(const Step* step) {
  if (step == nullptr || !step->As<op::Conv>() || WeightsOf(*step) == nullptr)
    return nullptr;
  const ConvolutionOptions& options = step->As<op::Conv>()->options;
  const Shape& shape = step->output_types[0].shape;
  return shape.rank() == 4 && shape[0] == 1 && !options.transposed &&
                 WeightBytes(*step) <= kMostWeightBytes
             ? &options
             : nullptr;
}

bool IsPointwise(const Step* step) {
  const ConvolutionOptions* options = OptionsOf(step);
  if (options == nullptr) return false;
  const Shape& filter = WeightsOf(*step)->values->type.shape;
  return filter[2] * filter[3] == 1 &&
         options->axes == std::vector<ConvAxis>(2);
}

class Strips {
 public:
  // `narrowing` may be null.
  Strips(Rewriter& rewriter, const Step& widening, const Step& filter,
         const Step* narrowing)
      : rewriter_(rewriter),
        widening_(widening),
        filter_(filter),
        narrowing_(narrowing),
        axis_(OptionsOf(&filter)->axes[0]),
        span_((WeightsOf(filter)->values->type.shape[2] - 1) * axis_.dilation +
              1),
        input_rows_(widening.output_types[0].shape[2]) {}

  void ReplaceIfItPays() {
    const int64_t wide_bytes = widening_.output_types[0].bytes();
    const int64_t rows = filter_.output_types[0].shape[2];
    const int64_t shared = std::max<int64_t>(span_ - axis_.stride, 1);
    const int64_t count =
        std::min({CeilDiv(wide_bytes, kStripBytes), kMostStrips, rows,
                  input_rows_ / (kLeastRowsForEachShared * shared)});
    if (wide_bytes < kLeastWideBytes || count < 2 ||
        wide_bytes / count > 2 * kStripBytes ||
        std::max(axis_.pad_before, axis_.pad_after) >= span_) {
      return;
    }
    const Step& last = narrowing_ != nullptr ? *narrowing_ : filter_;
    Step whole = {.op = op::Concat{2},
                  .output_types = last.output_types,
                  .outputs = last.outputs,
                  .layer = last.layer};
    for (int64_t i = 0; i < count; ++i)
      whole.inputs.push_back(Strip(rows * i / count, rows * (i + 1) / count));
    fusions_.push_back({std::move(whole)});
    rewriter_.Replace(last, std::move(fusions_));
  }

 private:
  ValueId Add(Step step, int64_t rows) {
    step.output_types[0].shape[2] = rows;
    step.outputs = {rewriter_.AddValue(step.output_types[0])};
    return fusions_.emplace_back(Fusion{std::move(step)}).step.outputs[0];
  }

  ValueId RowsOf(ValueId id, int64_t first, int64_t end, int layer) {
    return Add({.op = op::Slice{{{2, first, end}}},
                .output_types = {rewriter_.TypeOf(id)},
                .cost = {.bytes_read = 0},
                .inputs = {id},
                .layer = layer},
               end - first);
  }

  // `part` is `whole` for the rows from `first` to `end`.
  ValueId Convolve(const Step& whole, Step part, ValueId input, int64_t first,
                   int64_t end) {
    const int64_t rows = whole.output_types[0].shape[2];
    part.inputs[0] = input;
    if (part.epilogue.residual)
      part.inputs.back() = RowsOf(whole.inputs.back(), first, end, whole.layer);
    part.cost = {whole.cost.macs / rows * (end - first),
                 whole.cost.flops / rows * (end - first)};
    const ValueId result = Add(std::move(part), end - first);
    if (is_first_) fusions_.back().parts = {&whole};
    return result;
  }

  // Those rows of the output.
  ValueId Strip(int64_t first, int64_t end) {
    is_first_ = first == 0;
    const int64_t start = first * axis_.stride - axis_.pad_before;
    const int64_t stop = (end - 1) * axis_.stride + span_ - axis_.pad_before;
    const int64_t top = std::max<int64_t>(start, 0);
    const int64_t bottom = std::min(stop, input_rows_);
    ValueId id = RowsOf(widening_.inputs[0], top, bottom, widening_.layer);
    id = Convolve(widening_, widening_, id, top, bottom);
    Step filter = filter_;
    ConvAxis& axis = std::get<op::Conv>(filter.op).options.axes[0];
    axis.pad_before = top - start;
    axis.pad_after = stop - bottom;
    id = Convolve(filter_, std::move(filter), id, first, end);
    return narrowing_ != nullptr
               ? Convolve(*narrowing_, *narrowing_, id, first, end)
               : id;
  }

  Rewriter& rewriter_;
  const Step& widening_;
  const Step& filter_;
  const Step* narrowing_;
  const ConvAxis axis_;
  const int64_t span_;
  const int64_t input_rows_;
  bool is_first_ = true;
  std::vector<Fusion> fusions_;
};

void CutUp(Rewriter& rewriter, const Step* filter, const Step* narrowing) {
  const ConvolutionOptions* options = OptionsOf(filter);
  if (options == nullptr || options->groups != filter->output_types[0].shape[1])
    return;
  const Step* widening = rewriter.SoleProducer(filter->inputs[0]);
  if (IsPointwise(widening))
    Strips(rewriter, *widening, *filter, narrowing).ReplaceIfItPays();
}

}  // namespace

Program RunInStrips(Program program) {
  program = Rewriter::Apply(
      std::move(program), [](Rewriter& rewriter, const Step& step) {
        if (IsPointwise(&step))
          CutUp(rewriter, rewriter.SoleProducer(step.inputs[0]), &step);
      });
  return Rewriter::Apply(std::move(program),
                         [](Rewriter& rewriter, const Step& step) {
                           CutUp(rewriter, &step, nullptr);
                         });
}

}  // namespace strider::model
