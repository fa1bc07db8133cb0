// Samples for a model of one input, from JPEG, PNG and .npy files.
//
//   absl::StatusOr<SampleFiles> files = OpenSamples({"photos"}, model);

#ifndef STRIDER_MODEL_QUANTIZE_SAMPLE_FILES_H_
#define STRIDER_MODEL_QUANTIZE_SAMPLE_FILES_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/shape.h"
#include "strider/model/model.h"
#include "strider/model/quantize/samples.h"

namespace strider::model {

// How an image becomes an input: it is scaled, its centre is cut out, and its
// values from 0 to 1 become (value - mean) / std.
struct ImageOptions {
  // Of the input, if the model leaves its size open: NCHW or NHWC, with 1 or 3
  // channels.
  std::optional<Shape> shape;
  // The shorter side after scaling. By default 8/7 of what covers the input,
  // which is 256 for 224.
  std::optional<int> resize;
  // One value, or one for each channel. Without either they are ImageNet's, and
  // without one of them that is 0 or 1.
  std::vector<float> mean;
  std::vector<float> std;
};

struct SampleFiles {
  Samples samples;  // They are read from the files when asked for.
  std::vector<std::string> notices;  // Sentences for the user.
};

// Each path is a file or a folder, which is searched in depth and in the order
// of its names. Other files in a folder are skipped, with a notice. An array is
// one sample or a batch of them, in floats that are ready for the model.
absl::StatusOr<SampleFiles> OpenSamples(const std::vector<std::string>& paths,
                                        const Model& model,
                                        const ImageOptions& options = {});

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_SAMPLE_FILES_H_
