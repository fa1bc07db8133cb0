#include <algorithm>
#include <utility>
#include <vector>

#include "strider/core/arithmetic.h"
#include "strider/model/passes/passes.h"
#include "strider/model/program/weights.h"

namespace strider::model {
namespace {

// Regions cost a copy of their input and their output, and each reads weights
// of its own. These make sure that the products outweigh that.
constexpr double kMostWorkLeft = 0.6;
constexpr size_t kMostSpans = 3;
constexpr int64_t kLeastPixels = 16;
constexpr int64_t kLeastGroupOutputs = 32;

// Outputs along one axis, and the taps with which they reach the input.
struct Span {
  int64_t first;
  int64_t end;
  int64_t first_tap;
  int64_t end_tap;

  int64_t work() const { return (end - first) * (end_tap - first_tap); }
};
using Spans = std::vector<Span>;

class Regions {
 public:
  Regions(Rewriter& rewriter, const Step& conv)
      : rewriter_(rewriter),
        conv_(conv),
        options_(conv.As<op::Conv>()->options),
        input_(rewriter.TypeOf(conv.inputs[0])),
        output_(conv.output_types[0].shape),
        filter_(WeightsOf(conv)->values->type.shape) {}

  void ReplaceIfItPays() {
    if (!Choose(/*cuts=*/true) && !Choose(/*cuts=*/false)) return;
    Spans region;
    Emit(region);
    fusions_.back().step.outputs = conv_.outputs;
    std::ranges::find_if(fusions_, [](const Fusion& fusion) {
      return fusion.step.As<op::Conv>() != nullptr;
    })->parts = {&conv_};
    rewriter_.Replace(conv_, std::move(fusions_));
  }

 private:
  // Of output `i` along axis `a`.
  Span SpanAt(size_t a, int64_t i) const {
    const ConvAxis& axis = options_.axes[a];
    const auto taps_below = [&](int64_t limit) {
      const int64_t distance = limit - (i * axis.stride - axis.pad_before);
      return std::min(filter_[a + 2],
                      CeilDiv(std::max<int64_t>(0, distance), axis.dilation));
    };
    return {i, i + 1, taps_below(0), taps_below(input_.shape[a + 2])};
  }

  // Those of equal taps, or if that will not do, one with all that any needs.
  Spans SpansOf(size_t a, bool cuts) const {
    const int64_t count = output_[a + 2];
    Spans spans;
    for (int64_t i = 0; cuts && i < count;) {
      Span& span = spans.emplace_back(SpanAt(a, i));
      // The taps only ever move one way, so the end is found by bisection.
      for (int64_t beyond = count; span.end < beyond;) {
        const Span middle = SpanAt(a, (span.end + beyond) / 2);
        if (middle.first_tap == span.first_tap &&
            middle.end_tap == span.end_tap) {
          span.end = middle.end;
        } else {
          beyond = middle.first;
        }
      }
      i = span.end;
      cuts = span.work() > 0 && spans.size() <= kMostSpans;
    }
    if (cuts) return spans;
    return {{0, count, SpanAt(a, count - 1).first_tap, SpanAt(a, 0).end_tap}};
  }

  bool Choose(bool cuts) {
    spans_.clear();
    double work_left = 1;
    int64_t pixels = output_.num_elements() / output_[1];
    for (size_t a = 0; a < options_.axes.size(); ++a) {
      const Spans& spans = spans_.emplace_back(SpansOf(a, cuts));
      // A lone output may straddle the input.
      if (spans[0].work() <= 0) return false;
      double work = 0;
      for (const Span& span : spans) work += span.work();
      work_left *= work / output_[a + 2] / filter_[a + 2];
      pixels /= std::ssize(spans);
    }
    return work_left <= kMostWorkLeft &&
           (!cuts || (pixels >= kLeastPixels && !conv_.epilogue.residual &&
                      output_[1] / options_.groups >= kLeastGroupOutputs));
  }

  ValueId Add(Step step) {
    step.layer = conv_.layer;
    step.outputs = {rewriter_.AddValue(step.output_types[0])};
    return fusions_.emplace_back(Fusion{std::move(step)}).step.outputs[0];
  }

  // The output where the leading axes are in `region`.
  ValueId Emit(Spans& region) {
    const size_t a = region.size();
    if (a == spans_.size()) return Convolve(region);
    Step whole = {op::Concat{static_cast<int>(a + 2)}};
    for (const Span& span : spans_[a]) {
      region.push_back(span);
      whole.inputs.push_back(Emit(region));
      region.pop_back();
    }
    if (whole.inputs.size() == 1) return whole.inputs[0];
    whole.output_types = {rewriter_.TypeOf(whole.inputs[0])};
    whole.output_types[0].shape[a + 2] = output_[a + 2];
    return Add(std::move(whole));
  }

  ValueId Convolve(const Spans& region) {
    Step step = conv_;
    auto& [options, weights, pitches] = std::get<op::Conv>(step.op);
    TensorType input = input_;
    Shape filter = filter_;
    std::vector<nn::SliceRange> pixels;
    std::vector<nn::SliceRange> taps;
    for (int a = 2; const Span& span : region) {
      ConvAxis& axis = options.axes[a - 2];
      const int64_t start = span.first * axis.stride +
                            span.first_tap * axis.dilation - axis.pad_before;
      const int64_t stop = (span.end - 1) * axis.stride +
                           (span.end_tap - 1) * axis.dilation + 1 -
                           axis.pad_before;
      axis.pad_before = std::max<int64_t>(0, -start);
      axis.pad_after = std::max<int64_t>(0, stop - input.shape[a]);
      pixels.push_back({a, start + axis.pad_before, stop - axis.pad_after});
      taps.push_back({a, span.first_tap, span.end_tap});
      input.shape[a] = pixels.back().stop - pixels.back().start;
      filter[a] = span.end_tap - span.first_tap;
      step.output_types[0].shape[a++] = span.end - span.first;
    }
    weights.values = SliceOf(weights.values, filter, taps);
    const int64_t macs = step.output_types[0].shape.num_elements() *
                         (filter.num_elements() / filter[0]);
    step.cost = {macs, 2 * macs};
    if (input != input_) {
      step.inputs[0] = Add({.op = op::Slice{pixels},
                            .output_types = {input},
                            .cost = {.bytes_read = input.bytes()},
                            .inputs = {conv_.inputs[0]}});
    }
    return Add(std::move(step));
  }

  Rewriter& rewriter_;
  const Step& conv_;
  const ConvolutionOptions& options_;
  const TensorType input_;
  const Shape& output_;
  const Shape& filter_;
  std::vector<Spans> spans_;  // By axis.
  std::vector<Fusion> fusions_;
};

}  // namespace

Program SkipPadding(Program program) {
  return Rewriter::Apply(std::move(program), [](Rewriter& rewriter,
                                                const Step& step) {
    const auto* conv = step.As<op::Conv>();
    if (conv != nullptr && conv->weights.values && !conv->options.transposed &&
        !WritesNothing(step) && rewriter.TypeOf(step.inputs[0]).bytes() > 0) {
      Regions(rewriter, step).ReplaceIfItPays();
    }
  });
}

}  // namespace strider::model
