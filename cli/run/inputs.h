// A model, with what `strider run` is to give it from arrays and images.

#ifndef STRIDER_CLI_RUN_INPUTS_H_
#define STRIDER_CLI_RUN_INPUTS_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/cli/common/image_flags.h"
#include "strider/core/tensor.h"
#include "strider/model/model.h"
#include "strider/model/quantize/images.h"

namespace strider::cli {

class RunInputs {
 public:
  // There is a file for each input, or one .npz, or for a model of one input
  // any number of images.
  static absl::StatusOr<RunInputs> Open(const std::string& model,
                                        const std::vector<std::string>& paths,
                                        const ImageFlags& flags);

  const model::Model& model() const { return model_; }
  const std::vector<std::string>& notices() const { return notices_; }

  // One, or as many as there are images for the only input.
  size_t runs() const { return 1 + further_images_.size(); }

  // They last until the next call, whose `run` must be the next.
  absl::StatusOr<std::vector<ConstTensorView>> For(size_t run);

 private:
  explicit RunInputs(model::Model model) : model_(std::move(model)) {}

  absl::StatusOr<Tensor> ReadImage(size_t input, const std::string& path,
                                   const model::ImageOptions& options);

  model::Model model_;
  std::vector<Tensor> tensors_;
  std::optional<model::ImageReader> reader_;
  std::vector<std::string> further_images_;
  std::vector<std::string> notices_;
};

}  // namespace strider::cli

#endif  // STRIDER_CLI_RUN_INPUTS_H_
