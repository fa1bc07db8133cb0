// The three steps of a scheme (see schemes.h), for one instruction set and one
// element type. Plain data only.
//
// Points and products lie in scratch as [cell][point][channel].

#ifndef STRIDER_OPS_CPU_BILINEAR_KERNELS_H_
#define STRIDER_OPS_CPU_BILINEAR_KERNELS_H_

#include <cstddef>
#include <cstdint>

#include "strider/ops/cpu/bilinear/schemes.h"

namespace strider::internal {

inline constexpr int kTileCells = 6;

// Of an array of points or products, in bytes.
struct Steps {
  int64_t cell;
  int64_t point;
};

// One cell's inputs to its points.
struct InputTransformArgs {
  const std::byte* const* inputs;  // Row by row, at their first channel.
  int64_t shift;                   // Bytes to add to each.
  int64_t vectors;
  std::byte* points;  // The cell's first vector of the first point.
  int64_t point_step;

  const float* scales;    // For float Strassen: see BilinearFilter.
  int64_t part_channels;  // Likewise.
  uint8_t flip;           // For bytes: XORed to make them unsigned.
};

// Evenly spaced rows of a tensor, which a transform is going to need. Alone it
// would wait for each; the products have time to fetch them.
struct Fetch {
  const std::byte* row;
  int64_t rows;
  int64_t row_step;
  int64_t row_bytes;
};

// Every point of some cells, by some output channels of one group.
struct ProductArgs {
  int points;
  const uint8_t* weight_points;  // Which weights each point takes.
  int64_t cells;

  const std::byte* inputs;
  Steps input_steps;
  int64_t input_vectors;
  // For floats, a running sum takes this many of them and is added to the rest.
  int64_t summed_vectors;

  // [panel][weight point][word][lane]. Only the last panel may be narrower.
  const std::byte* weights;
  int64_t weight_point_count;

  std::byte* products;
  Steps product_steps;
  int64_t product_vectors;

  Fetch fetches[3];  // None is empty.
  int fetch_count;
};

// One cell's products to its outputs.
struct OutputTransformArgs {
  const std::byte* products;
  int64_t point_step;
  int64_t vectors;

  // Row by row, in bytes from `output` and `residual`; negative for none.
  const int64_t* offsets;
  std::byte* output;
  const std::byte* residual;  // May be null, or the output.

  const void* epilogue;  // As in KernelArgs.
  int64_t first_channel;
  const float* scales;  // For float Strassen: see BilinearFilter.
  int64_t part_channels;
};

struct Transforms {
  void (*input)(const InputTransformArgs& args);
  void (*output)(const OutputTransformArgs& args);
};

struct BilinearKernels {
  bool integer;  // If so, points are int16s and products int32s.
  int lanes;
  int panel_vectors;
  double cycles_per_word;  // As in GemmKernels.
  void (*multiply)(const ProductArgs& args);
  Transforms by_scheme[kSchemeCount];  // Null unless it serves the type.
};

// Exported by float_kernels.cc.
struct FloatBilinearKernels : BilinearKernels {};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_BILINEAR_KERNELS_H_
