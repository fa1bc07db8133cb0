// The three steps of a scheme (see schemes.h), for one instruction set and one
// element type. Plain data only.
//
// Transformed inputs and products lie in scratch as [tile][position][channel].

#ifndef STRIDER_OPS_CPU_FAST_CONV_KERNELS_H_
#define STRIDER_OPS_CPU_FAST_CONV_KERNELS_H_

#include <cstddef>
#include <cstdint>

#include "strider/ops/cpu/fast_conv/schemes.h"
#include "strider/ops/cpu/gemm/kernel.h"

namespace strider::internal {

// Of a register tile, in which each tile of the scheme is a row.
inline constexpr int kGemmRows = 6;

// Of an array of transformed inputs or products, in bytes.
struct Steps {
  int64_t tile;
  int64_t position;
};

// Of one tile.
struct InputTransformArgs {
  const std::byte* const* inputs;  // Row by row, at their first channel.
  int64_t shift;                   // Bytes to add to each.
  int64_t vectors;
  std::byte* transformed;  // The first vector of the first position.
  int64_t position_step;

  const float* scales;    // For float Strassen: see FastConvFilter.
  int64_t part_channels;  // Likewise.
  float scale;            // For float Winograd: see float_accuracy.h.
  uint8_t flip;           // For bytes: XORed to make them unsigned.
};

// Evenly spaced rows of a tensor, which a transform is going to need. Alone it
// would wait for each; the products have time to prefetch them.
struct PrefetchRows {
  const std::byte* row;
  int64_t rows;
  int64_t row_step;
  int64_t row_bytes;
};

// Every position of some tiles, by some output channels of one group.
struct BatchedGemmArgs {
  int positions;
  const uint8_t* weight_positions;  // Which weights each position takes.
  int64_t tiles;

  const std::byte* inputs;
  Steps input_steps;
  int64_t input_vectors;
  // For floats, a running sum takes this many of them and is added to the rest.
  int64_t summed_vectors;

  // [panel][weight position][k-step][lane]. Only the last panel may be
  // narrower.
  const std::byte* weights;
  int64_t weight_position_count;

  std::byte* products;
  Steps product_steps;
  int64_t product_vectors;

  PrefetchRows prefetches[3];  // None is empty.
  int prefetch_count;
};

// Of one tile.
struct OutputTransformArgs {
  const std::byte* products;
  int64_t position_step;
  int64_t vectors;

  // Row by row, in bytes from the destination; negative for none.
  const int64_t* offsets;
  Destination destination;  // With no step.

  const EpilogueArgs* epilogue;
  int64_t first_channel;
  const float* scales;  // For float Strassen: see FastConvFilter.
  int64_t part_channels;
  float scale;  // For float Winograd: undoes those of the inputs and weights.
};

struct Transforms {
  void (*input)(const InputTransformArgs& args);
  void (*output)(const OutputTransformArgs& args);
};

struct FastConvKernels {
  bool integer;  // If so, operands are int16s and products int32s.
  int lanes;
  int panel_vectors;
  double cycles_per_k_step;  // As in GemmKernels.
  void (*multiply)(const BatchedGemmArgs& args);
  Transforms by_scheme[kSchemeCount];  // Null unless it serves the type.
};

// Exported by float_kernels.cc.
struct FloatFastConvKernels : FastConvKernels {};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_FAST_CONV_KERNELS_H_
