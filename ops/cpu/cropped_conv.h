// Runs a convolution as the pieces of crop.h, for the inputs that have a crop.

#ifndef STRIDER_OPS_CPU_CROPPED_CONV_H_
#define STRIDER_OPS_CPU_CROPPED_CONV_H_

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/status_macros.h"
#include "strider/core/tensor.h"
#include "strider/ops/backend_set.h"
#include "strider/ops/cpu/crop.h"
#include "strider/ops/packing_cache.h"

namespace strider::internal {

template <typename Weights, typename Input, typename RunArgs>
class CroppedConv final : public BackendConv<Input, RunArgs> {
 public:
  using Conv = BackendConv<Input, RunArgs>;
  using Made = absl::StatusOr<std::unique_ptr<Conv>>;
  using Maker = Made (*)(const Weights&);
  // Gives those of each of the crop's pieces.
  using Cropper = absl::StatusOr<std::vector<Weights>> (*)(const Weights&,
                                                           const Crop&);

  // What `make` gives for these weights, wrapped if they may ever be cropped.
  static Made Create(const Weights& weights, Maker make, Cropper crop) {
    STRIDER_ASSIGN_OR_RETURN(std::unique_ptr<Conv> whole, make(weights));
    if (!weights.filter.padded() ||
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
    STRIDER_ASSIGN_OR_RETURN(const Convs convs, For(input));
    for (const auto& conv : convs)
      STRIDER_RETURN_IF_ERROR(conv->Prepare(context, input));
    return absl::OkStatus();
  }

  // Of the last piece, which is also the name that a run leaves.
  absl::StatusOr<std::string> KernelName(const Context& context,
                                         const Input& input) const override {
    STRIDER_ASSIGN_OR_RETURN(const Convs convs, For(ShapeOf(input)));
    return convs.back()->KernelName(context, input);
  }

  absl::Status Run(Context& context, const RunArgs& run) const override {
    STRIDER_ASSIGN_OR_RETURN(const Convs convs, For(ShapeOf(run.input)));
    for (const auto& conv : convs)
      STRIDER_RETURN_IF_ERROR(conv->Run(context, run));
    return absl::OkStatus();
  }

 private:
  using Convs = absl::Span<const std::unique_ptr<Conv>>;

  struct Pieces {
    std::vector<Weights> weights;
    std::vector<std::unique_ptr<Conv>> convs;  // They refer to the weights.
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

  absl::StatusOr<Convs> For(const Shape& input) const {
    const std::optional<Crop> crop = CropFor(weights_.filter, input);
    if (!crop) return Convs(&whole_, 1);
    STRIDER_ASSIGN_OR_RETURN(const Pieces* pieces,
                             pieces_.Get(*crop, [&] { return Make(*crop); }));
    return Convs(pieces->convs);
  }

  absl::StatusOr<Pieces> Make(const Crop& crop) const {
    Pieces pieces;
    STRIDER_ASSIGN_OR_RETURN(pieces.weights, crop_(weights_, crop));
    for (const Weights& weights : pieces.weights) {
      STRIDER_ASSIGN_OR_RETURN(std::unique_ptr<Conv> conv, make_(weights));
      pieces.convs.push_back(std::move(conv));
    }
    return pieces;
  }

  const Weights& weights_;
  const std::unique_ptr<Conv> whole_;
  const Maker make_;
  const Cropper crop_;
  mutable PackingCache<Crop, Pieces> pieces_;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_CROPPED_CONV_H_
