// Makes a model's input of an image file.

#ifndef STRIDER_MODEL_QUANTIZE_IMAGES_H_
#define STRIDER_MODEL_QUANTIZE_IMAGES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/tensor.h"
#include "strider/model/graph/graph.h"
#include "strider/model/quantize/pixels/pixels.h"
#include "strider/model/quantize/sample_files.h"

namespace strider::model {

class ImageReader {
 public:
  static absl::StatusOr<ImageReader> Create(const Value& input,
                                            const ImageOptions& options);

  // Contiguous, with a batch axis of 1 if the input has one. Grey becomes
  // colour and the reverse, as needed. Alpha is dropped.
  absl::StatusOr<Tensor> Read(const std::string& path) const;

  // On what was decided for the user.
  std::vector<std::string> Notices() const;

 private:
  absl::Status ChooseAxes(const Graph& graph);
  absl::Status CheckFit() const;
  absl::Status ChooseNormalization();
  absl::StatusOr<Pixels> Fit(const Pixels& image) const;
  absl::StatusOr<Tensor> ToTensor(const Pixels& pixels) const;

  ImageOptions options_;
  DType dtype_ = DType::kFloat32;
  bool batched_ = true;
  bool channels_first_ = true;
  int64_t channels_ = 0;
  std::optional<int64_t> height_;  // Absent if the model leaves it open.
  std::optional<int64_t> width_;
  std::vector<float> mean_;  // Of red, green and blue, or of grey.
  std::vector<float> std_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_IMAGES_H_
