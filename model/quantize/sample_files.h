// Samples for a model from images, .npy and .npz files, with or without their
// classes. docs/samples.md has the rules.
//
//   absl::StatusOr<SampleFiles> files = OpenSamples({"photos"}, model);

#ifndef STRIDER_MODEL_QUANTIZE_SAMPLE_FILES_H_
#define STRIDER_MODEL_QUANTIZE_SAMPLE_FILES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/shape.h"
#include "strider/model/model.h"
#include "strider/model/quantize/samples.h"
#include "strider/ops/conv_options.h"

namespace strider::model {

// What happens to an image whose proportions are not the input's.
enum class ImageFit {
  kCrop,       // It covers the input, and its centre is cut out.
  kLetterbox,  // All of it is kept, between grey bars.
  kStretch,    // Each side is scaled by itself.
};

// How an image becomes an input: it is turned upright and fitted, and its
// values from 0 to 1 become (value - mean) / std. An input of uint8 gets levels
// from 0 to 255 instead.
struct ImageOptions {
  // Of the input, if the model leaves its size open: NCHW or NHWC, with 1 or 3
  // channels. Without it, an open side follows each image.
  std::optional<Shape> shape;
  // The shorter side after scaling, to crop from or if both sides are open. To
  // crop it is by default 8/7 of what covers the input, which is 256 for 224.
  std::optional<int> resize;
  // One value, or those of red, green and blue. Without either they are
  // ImageNet's, and without one of them that is 0 or 1.
  std::vector<float> mean;
  std::vector<float> std;
  ImageFit fit = ImageFit::kCrop;
  bool bgr = false;  // The input has blue first.
  // Only the input's height and width, in place of `shape`.
  std::optional<Size2d> size;
};

struct SampleFiles {
  Samples samples;  // They are read from the files when asked for.
  std::vector<std::string> notices;  // Sentences for the user.
};

// Each path is a file or a folder, which is searched in depth and in the order
// of its names. Other files in a folder are skipped, with a notice. An array is
// one sample or a batch of them, ready for the model. A .npz file has an array
// named after each input.
absl::StatusOr<SampleFiles> OpenSamples(const std::vector<std::string>& paths,
                                        const Model& model,
                                        const ImageOptions& options = {});

struct LabelledFiles {
  Samples samples;
  std::vector<int64_t> labels;  // The class of each sample, from 0.
  std::vector<std::string> notices;
};

// `labels` is a CSV file of paths and classes, or a folder with a folder for
// each class. `classes_file` has their names in order, one a line. It may be
// empty: then a CSV file has numbers, and folders count in the order of their
// names, unless all of those are numbers. A file that is not beside the CSV
// file is looked for in each of `folders`.
absl::StatusOr<LabelledFiles> OpenLabelledSamples(
    const std::string& labels, const std::string& classes_file,
    const Model& model, const ImageOptions& options = {},
    const std::vector<std::string>& folders = {});

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_SAMPLE_FILES_H_
