// On a map smaller than the kernel, the outer taps meet nothing but padding.
// For such inputs this runs a convolution that has only the other taps.

#ifndef STRIDER_OPS_CPU_CROPPED_CONV_H_
#define STRIDER_OPS_CPU_CROPPED_CONV_H_

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "strider/core/status_macros.h"
#include "strider/core/tensor.h"
#include "strider/ops/backend_set.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/packing_cache.h"

namespace strider::internal {

// The first tap and the end of the taps, along the depth, height and width.
using Crop = std::array<std::pair<int64_t, int64_t>, 3>;

// Absent unless it leaves out enough to be worth weights of its own.
std::optional<Crop> CropFor(const ConvFilter& filter, const Shape& input);

ConvFilter Cropped(ConvFilter filter, const Crop& crop);

// `values` are the filter's weights, channels-last.
absl::StatusOr<Tensor> Cropped(const ConvFilter& filter, const Tensor& values,
                               const Crop& crop);

template <typename Weights, typename Input, typename RunArgs>
class CroppedConv final : public BackendConv<Input, RunArgs> {
 public:
  using Conv = BackendConv<Input, RunArgs>;
  using Made = absl::StatusOr<std::unique_ptr<Conv>>;
  using Maker = Made (*)(const Weights&);
  using Cropper = absl::StatusOr<Weights> (*)(const Weights&, const Crop&);

  // What `make` gives for these weights, wrapped if they may ever be cropped.
  static Made Create(const Weights& weights, Maker make, Cropper crop) {
    STRIDER_ASSIGN_OR_RETURN(std::unique_ptr<Conv> whole, make(weights));
    if (!weights.filter.padded() || !weights.filter.writes_whole_output() ||
        weights.algorithm == ConvAlgorithm::kWinograd) {
      return whole;
    }
    return std::make_unique<CroppedConv>(weights, std::move(whole), make, crop);
  }

  CroppedConv(const Weights& weights, std::unique_ptr<Conv> whole, Maker make,
              Cropper crop)
      : weights_(weights), whole_(std::move(whole)), make_(make), crop_(crop) {}

  absl::Status Prepare(const Context& context,
                       const Shape& input) const override {
    STRIDER_ASSIGN_OR_RETURN(const Conv* conv, For(input));
    return conv->Prepare(context, input);
  }

  absl::StatusOr<std::string> KernelName(const Context& context,
                                         const Input& input) const override {
    STRIDER_ASSIGN_OR_RETURN(const Conv* conv, For(ShapeOf(input)));
    return conv->KernelName(context, input);
  }

  absl::Status Run(Context& context, const RunArgs& run) const override {
    STRIDER_ASSIGN_OR_RETURN(const Conv* conv, For(ShapeOf(run.input)));
    return conv->Run(context, run);
  }

 private:
  struct Part {
    std::unique_ptr<Weights> weights;
    std::unique_ptr<Conv> conv;
  };

  template <typename Tensorlike>
  static Shape ShapeOf(const Tensorlike& input) {
    if constexpr (requires { input.values; }) {
      return input.values.shape();
    } else if constexpr (requires { input.shape(); }) {
      return input.shape();
    } else {
      return input;
    }
  }

  absl::StatusOr<const Conv*> For(const Shape& input) const {
    const std::optional<Crop> crop = CropFor(weights_.filter, input);
    if (!crop) return whole_.get();
    STRIDER_ASSIGN_OR_RETURN(const Part* part,
                             parts_.Get(*crop, [&] { return Make(*crop); }));
    return part->conv.get();
  }

  absl::StatusOr<Part> Make(const Crop& crop) const {
    STRIDER_ASSIGN_OR_RETURN(Weights weights, crop_(weights_, crop));
    Part part = {std::make_unique<Weights>(std::move(weights))};
    STRIDER_ASSIGN_OR_RETURN(part.conv, make_(*part.weights));
    return part;
  }

  const Weights& weights_;
  const std::unique_ptr<Conv> whole_;
  const Maker make_;
  const Cropper crop_;
  mutable PackingCache<Crop, Part> parts_;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_CROPPED_CONV_H_
