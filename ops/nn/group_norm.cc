// Unlike the groups of LayerNorm, these are few and large, so each is cut into
// slices of pixels for the threads to share. Only the shape decides the cuts.
// Sums are in float64 and about the group's first element, so one pass is
// accurate whatever the mean.

#include <algorithm>
#include <cmath>

#include "strider/core/arithmetic.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/ops/nn/cpu/loop_nest.h"
#include "strider/ops/nn/normalize.h"
#include "strider/profiler/scope.h"

namespace strider::nn {
namespace {

using internal::GroupNormKernels;
using internal::kMostLanes;
using internal::kTaskElements;
using internal::Loop;
using internal::Moments;

// The partial sums that wait on the stack between the two passes.
constexpr int64_t kMaxPartials = 2048;
constexpr int64_t kMaxBandGroups = 128;
constexpr int64_t kMaxSlices = 64;
constexpr int64_t kSliceElements = 4 * kTaskElements;

// A band is some neighbouring groups of one image, and a task is one slice of a
// band. As many bands as have room for their partial sums make a wave.
class GroupNormalizer {
 public:
  GroupNormalizer(const GroupNormKernels& kernels,
                  const GroupNormOptions& options, const ConstTensorView& input,
                  const TensorView& output, const Activation& activation)
      : kernels_(kernels),
        options_(options),
        activation_(activation),
        input_(input.data<float>()),
        output_(output.data<float>()),
        images_(input.shape()[0]),
        channels_(input.shape()[1]),
        pixels_(input.shape().num_elements() / images_ / channels_),
        group_channels_(channels_ / options.groups) {
    for (const int operand : {0, 1}) {
      const bool planar = (operand == 0 ? output.layout() : input.layout()) ==
                              Layout::kContiguous ||
                          channels_ == 1;
      channel_.step[operand] = planar ? pixels_ : 1;
      pixel_.step[operand] = planar ? 1 : channels_;
    }
    const int64_t group = group_channels_ * pixels_;
    band_groups_ = std::min(options.groups, kMaxBandGroups);
    if (pixel_.step[0] == 1 && pixel_.step[1] == 1) {
      band_groups_ = std::min(band_groups_, CeilDiv(kTaskElements, group));
    }
    const int64_t slices =
        std::min({CeilDiv(band_groups_ * group, kSliceElements), kMaxSlices,
                  kMaxPartials / band_groups_});
    slice_pixels_ = RoundUp(CeilDiv(pixels_, slices), kMostLanes);
    slices_ = CeilDiv(pixels_, slice_pixels_);
  }

  absl::Status Run(Context& context) const {
    const int64_t bands = images_ * CeilDiv(options_.groups, band_groups_);
    const int64_t wave = kMaxPartials / (band_groups_ * slices_);
    const int64_t scratch_bytes =
        PaddedChannels() * (sizeof(Moments) + sizeof(float));
    Moments partials[kMaxPartials];
    for (int64_t first = 0; first < bands; first += wave) {
      const int64_t count = std::min(wave, bands - first);
      const auto pass = [&](auto run) {
        return context.ParallelFor(
            {"group_norm", count * slices_, scratch_bytes},
            [&](int64_t task, std::byte* scratch) {
              run(SliceOf(first + task / slices_, task % slices_), task,
                  scratch);
            });
      };
      STRIDER_RETURN_IF_ERROR(
          pass([&](const Slice& slice, int64_t task, std::byte* scratch) {
            Sum(slice, scratch, partials + task * band_groups_);
          }));
      for (int64_t band = 0; band < count; ++band) {
        Total(SliceOf(first + band, 0),
              partials + band * slices_ * band_groups_);
      }
      STRIDER_RETURN_IF_ERROR(
          pass([&](const Slice& slice, int64_t task, std::byte* scratch) {
            Normalize(slice, partials + task / slices_ * slices_ * band_groups_,
                      reinterpret_cast<float*>(scratch));
          }));
    }
    return absl::OkStatus();
  }

 private:
  struct Slice {
    int64_t first_channel;
    int64_t groups;
    int64_t pixels;
    const float* band;  // The input at the band's first pixel.
    const float* input;
    float* output;
  };

  int64_t PaddedChannels() const {
    return RoundUp(band_groups_ * group_channels_, kMostLanes);
  }

  Slice SliceOf(int64_t band, int64_t slice) const {
    const int64_t per_image = CeilDiv(options_.groups, band_groups_);
    const int64_t image = band / per_image * channels_ * pixels_;
    const int64_t group = band % per_image * band_groups_;
    const int64_t channel = group * group_channels_;
    const int64_t pixel = slice * slice_pixels_;
    const float* start = input_ + image + channel * channel_.step[1];
    return {
        channel,
        std::min(band_groups_, options_.groups - group),
        std::min(slice_pixels_, pixels_ - pixel),
        start,
        start + pixel * pixel_.step[1],
        output_ + image + channel * channel_.step[0] + pixel * pixel_.step[0]};
  }

  float Origin(const Slice& slice, int64_t group) const {
    return slice.band[group * group_channels_ * channel_.step[1]];
  }

  static void Add(const Moments& term, Moments& to) {
    to.sum += term.sum;
    to.squares += term.squares;
  }

  void Sum(const Slice& slice, std::byte* scratch, Moments* groups) const {
    std::fill_n(groups, slice.groups, Moments{});
    if (pixel_.step[1] == 1) {
      // Whole planes make one run.
      const int64_t planes = slices_ == 1 ? group_channels_ : 1;
      for (int64_t g = 0; g < slice.groups; ++g) {
        for (int64_t c = 0; c < group_channels_; c += planes) {
          Add(kernels_.sum_run(
                  slice.input + (g * group_channels_ + c) * pixels_,
                  planes * slice.pixels, Origin(slice, g)),
              groups[g]);
        }
      }
      return;
    }
    const int64_t columns = slice.groups * group_channels_;
    auto* moments = reinterpret_cast<Moments*>(scratch);
    auto* origins = reinterpret_cast<float*>(moments + columns);
    std::fill_n(moments, columns, Moments{});
    for (int64_t g = 0; g < slice.groups; ++g) {
      std::fill_n(origins + g * group_channels_, group_channels_,
                  Origin(slice, g));
    }
    // The kernel goes down strips of columns, so the rows must fit the cache.
    const int64_t rows = std::max<int64_t>(32, kTaskElements / 2 / columns);
    for (int64_t row = 0; row < slice.pixels; row += rows) {
      kernels_.sum_columns({.input = slice.input + row * channels_,
                            .row_step = channels_,
                            .rows = std::min(rows, slice.pixels - row),
                            .columns = columns,
                            .origins = origins,
                            .moments = moments});
    }
    for (int64_t g = 0; g < slice.groups; ++g) {
      for (int64_t c = 0; c < group_channels_; ++c) {
        Add(moments[g * group_channels_ + c], groups[g]);
      }
    }
  }

  // Leaves in the first slice's partial sums each group's mean, and as its
  // `squares` the variance.
  void Total(const Slice& band, Moments* partials) const {
    const auto count = static_cast<double>(group_channels_ * pixels_);
    for (int64_t g = 0; g < band.groups; ++g) {
      Moments total = {};
      for (int64_t slice = 0; slice < slices_; ++slice) {
        Add(partials[slice * band_groups_ + g], total);
      }
      const double offset = total.sum / count;
      partials[g] = {Origin(band, g) + offset,
                     std::max(total.squares / count - offset * offset, 0.0)};
    }
  }

  void Normalize(const Slice& slice, const Moments* totals,
                 float* scratch) const {
    const int64_t padded = PaddedChannels();
    float* means = scratch;
    float* scales = means + padded;
    float* shifts = scales + padded;
    std::fill_n(scratch, 3 * padded, 0);
    const float* weight =
        options_.weight ? options_.weight->data<float>() : nullptr;
    const float* bias = options_.bias ? options_.bias->data<float>() : nullptr;
    for (int64_t g = 0; g < slice.groups; ++g) {
      const auto [mean, variance] = totals[g];
      const double inverse = 1 / std::sqrt(variance + options_.epsilon);
      for (int64_t c = g * group_channels_; c < (g + 1) * group_channels_;
           ++c) {
        const int64_t channel = slice.first_channel + c;
        const double scale =
            inverse * (weight != nullptr ? weight[channel] : 1);
        means[c] = static_cast<float>(mean);
        scales[c] = static_cast<float>(scale);
        // This makes up for the rounding of the mean.
        shifts[c] = static_cast<float>((bias != nullptr ? bias[channel] : 0) -
                                       (mean - means[c]) * scale);
      }
    }
    Loop channels = channel_;
    Loop pixels = pixel_;
    channels.size = slice.groups * group_channels_;
    pixels.size = slice.pixels;
    const bool per_column = channels.step[0] == 1;
    kernels_.normalize({.input = slice.input,
                        .output = slice.output,
                        .rows = per_column ? pixels : channels,
                        .columns = per_column ? channels : pixels,
                        .per_column = per_column,
                        .mean = means,
                        .scale = scales,
                        .shift = shifts,
                        .low = activation_.min,
                        .high = activation_.max});
  }

  const GroupNormKernels& kernels_;
  const GroupNormOptions& options_;
  const Activation activation_;
  const float* const input_;
  float* const output_;
  const int64_t images_;
  const int64_t channels_;
  const int64_t pixels_;
  const int64_t group_channels_;
  Loop channel_;  // Only the steps of these two.
  Loop pixel_;
  int64_t band_groups_;
  int64_t slice_pixels_;
  int64_t slices_;
};

}  // namespace

absl::Status GroupNorm(Context& context, const GroupNormOptions& options,
                       const ConstTensorView& input, const TensorView& output,
                       const Activation& activation) {
  const Shape& shape = input.shape();
  STRIDER_RETURN_IF_ERROR(internal::CheckApartOrSame("input", input, output));
  STRIDER_RETURN_IF_ERROR(CheckShape("output", output.shape(), shape));
  if (shape.rank() < 2) {
    return Invalid("input has shape ", shape,
                   " but must have a batch and a channel axis");
  }
  if (options.groups < 1 || shape[1] % options.groups != 0) {
    return Invalid("groups is ", options.groups,
                   " but must be positive and divide the ", shape[1],
                   " channels");
  }
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("epsilon", options.epsilon, 0));
  for (const auto& [role, view] : {std::pair{"weight", &options.weight},
                                   std::pair{"bias", &options.bias}}) {
    if (!view->has_value()) continue;
    STRIDER_RETURN_IF_ERROR(CheckApart(role, **view, output));
    STRIDER_RETURN_IF_ERROR(CheckShape(role, (*view)->shape(), {shape[1]}));
  }
  STRIDER_RETURN_IF_ERROR(internal::CheckActivation(activation));
  profiler::Scope scope("group_norm", profiler::Category::kOperator);
  scope.AddInput(input);
  scope.AddArg("groups", options.groups);
  if (shape.num_elements() == 0) return absl::OkStatus();
  return GroupNormalizer(KernelsFor<GroupNormKernels>(context.isa()), options,
                         input, output, activation)
      .Run(context);
}

}  // namespace strider::nn
