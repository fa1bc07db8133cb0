// Runs a convolution as the pieces of crop.h, for the inputs that have a crop.

#ifndef STRIDER_OPS_CPU_CROPPED_CONV_H_
#define STRIDER_OPS_CPU_CROPPED_CONV_H_

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/status_macros.h"
#include "strider/core/tensor.h"
#include "strider/ops/backend_set.h"
#include "strider/ops/cpu/crop.h"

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
    return ForEachPiece(
        input, [&](const Conv& conv) { return conv.Prepare(context, input); });
  }

  // Of the last piece, which is also the name that a run leaves.
  absl::StatusOr<std::string> KernelName(const Context& context,
                                         const Input& input) const override {
    absl::StatusOr<std::string> name;
    STRIDER_RETURN_IF_ERROR(ForEachPiece(ShapeOf(input), [&](const Conv& conv) {
      name = conv.KernelName(context, input);
      return name.status();
    }));
    return name;
  }

  absl::Status Run(Context& context, const RunArgs& run) const override {
    return ForEachPiece(ShapeOf(run.input), [&](const Conv& conv) {
      return conv.Run(context, run);
    });
  }

 private:
  // All that a 7x7 filter can have. A longer one has a crop for each small
  // size, so keeping them all would take memory quadratic in its length.
  static constexpr size_t kMaxKeptCrops = 16;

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

  template <typename Use>
  absl::Status ForEachPiece(const Shape& input, const Use& use) const {
    const std::optional<Crop> crop = CropFor(weights_.filter, input);
    if (!crop) return use(*whole_);
    STRIDER_ASSIGN_OR_RETURN(const auto pieces, Get(*crop));
    for (const auto& conv : pieces->convs) STRIDER_RETURN_IF_ERROR(use(*conv));
    return absl::OkStatus();
  }

  // A run shares the pieces, since another thread may drop them meanwhile.
  absl::StatusOr<std::shared_ptr<const Pieces>> Get(const Crop& crop) const {
    const std::lock_guard lock(mutex_);
    if (const auto found = kept_.find(crop); found != kept_.end())
      return found->second;
    STRIDER_ASSIGN_OR_RETURN(Pieces pieces, Make(crop));
    if (kept_.size() == kMaxKeptCrops) kept_.clear();
    return kept_[crop] = std::make_shared<const Pieces>(std::move(pieces));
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
  mutable std::mutex mutex_;
  mutable std::map<Crop, std::shared_ptr<const Pieces>> kept_;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_CROPPED_CONV_H_
