// ONNX's Resize, along any axes of a tensor of any rank.
//
//   absl::StatusOr<nn::Resize> resize = nn::Resize::Create(
//       {.mode = nn::ResizeMode::kLinear}, {1, 21, 16, 16}, {1, 21, 256, 256});
//   resize->Run(context, input, output);
//
// nn.h states what all the operators share.

#ifndef STRIDER_OPS_NN_RESIZE_H_
#define STRIDER_OPS_NN_RESIZE_H_

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"

namespace strider::internal {
struct ResizePlan;
}  // namespace strider::internal

namespace strider::nn {

enum class ResizeMode { kNearest, kLinear, kCubic };

// Where output i of m lies among n inputs.
enum class ResizeCoordinates {
  kHalfPixel,           // (i + 1/2) / scale - 1/2
  kHalfPixelSymmetric,  // The same, moved so that the two centres meet.
  kPytorchHalfPixel,    // As kHalfPixel, but 0 if m is 1.
  kAlignCorners,        // i (n - 1) / (m - 1), or 0 if m is 1.
  kAsymmetric,          // i / scale
  kTfHalfPixelForNn,    // (i + 1/2) / scale
  kTfCropAndResize,     // Evenly from roi_start (n - 1) to roi_end (n - 1).
};

// The first two take the nearest input, and differ only in a tie.
enum class NearestRounding { kPreferFloor, kPreferCeil, kFloor, kCeil };

// An axis whose size stays, with a scale of 1 and no cropping, is left alone.
struct ResizeAxis {
  std::optional<double> scale;  // If absent, exactly output size / input size.
  float roi_start = 0;          // These two are for kTfCropAndResize.
  float roi_end = 1;
};

struct ResizeOptions {
  ResizeMode mode = ResizeMode::kNearest;
  ResizeCoordinates coordinates = ResizeCoordinates::kHalfPixel;
  NearestRounding rounding = NearestRounding::kPreferFloor;
  float cubic_coefficient = -0.75F;
  // Drops the taps beyond the input, which otherwise repeat its edge, and
  // scales the rest to sum to 1. Nearest ignores this and the next.
  bool exclude_outside = false;
  // Widens the filter by 1 / scale along the axes that shrink.
  bool antialias = false;
  // For the outputs that kTfCropAndResize places beyond the input.
  float extrapolation_value = 0;
  std::vector<ResizeAxis> axes;  // Empty, or one for each axis of the input.
};

// Cheap to copy, and safe to run from many threads.
class Resize {
 public:
  // Works out the taps of each axis, of which there may be 2^26 in all. No axis
  // may be longer than that.
  static absl::StatusOr<Resize> Create(const ResizeOptions& options,
                                       const Shape& input, const Shape& output);

  // The two have one type. Nearest takes any; the others take float32, and
  // uint8 and int8, whose results are rounded half to even and saturated. An
  // input whose weight is zero has no effect, even if it is NaN or infinite.
  absl::Status Run(Context& context, const ConstTensorView& input,
                   const TensorView& output) const;

  // For Strider's int8 operators.
  const internal::ResizePlan& plan() const { return *plan_; }

 private:
  explicit Resize(std::shared_ptr<const internal::ResizePlan> plan)
      : plan_(std::move(plan)) {}

  std::shared_ptr<const internal::ResizePlan> plan_;
};

}  // namespace strider::nn

#endif  // STRIDER_OPS_NN_RESIZE_H_
