// Decodes JPEG and PNG files into a model's input.

#ifndef STRIDER_MODEL_QUANTIZE_IMAGES_H_
#define STRIDER_MODEL_QUANTIZE_IMAGES_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/tensor.h"
#include "strider/model/quantize/sample_files.h"

namespace strider::model {

// By its first bytes, whatever it is called.
bool IsImage(const std::string& path);

class ImageReader {
 public:
  static absl::StatusOr<ImageReader> Create(const Shape& input,
                                            const ImageOptions& options);

  // Grey becomes colour and the reverse, as needed. Alpha is dropped.
  absl::StatusOr<Tensor> Read(const std::string& path) const;

  // Such as "mean 0.5 and std 0.25".
  std::string Normalization() const;

 private:
  Shape shape_;
  Layout layout_ = Layout::kContiguous;  // That in which pixels are whole.
  int channels_ = 0;
  int height_ = 0;
  int width_ = 0;
  std::optional<int> resize_;
  std::vector<float> mean_;
  std::vector<float> std_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_IMAGES_H_
