// A worker's scratch memory for one task, and the three steps that pass through
// it: the input transform, the products, and the output transform.

#ifndef STRIDER_OPS_CPU_FAST_CONV_WORKSPACE_H_
#define STRIDER_OPS_CPU_FAST_CONV_WORKSPACE_H_

#include <cstddef>
#include <cstdint>

#include "strider/ops/cpu/conv_args.h"
#include "strider/ops/cpu/fast_conv/filter.h"
#include "strider/ops/cpu/fast_conv/tasks.h"
#include "strider/ops/cpu/fast_conv/tile_grid.h"

namespace strider::internal {

// Vectors of outputs are counted through all the groups.
class Workspace {
 public:
  // Keeps references to all but `tasks`.
  Workspace(const ConvArgs& args, const FastConvFilter& packed,
            const TileGrid& grid, const FastConvTasks& tasks);

  // The first 8 are left to the caller.
  int64_t scratch_bytes() const { return scratch_bytes_; }

  // Otherwise a block of products must be of a single group.
  bool blocks_span_groups() const { return !stages_output_; }

  // Also notes where the tiles' outputs are.
  void TransformInputs(Range tiles, Range groups, std::byte* scratch) const;

  // `group` counts from the task's first, `place` from the block's first
  // vector.
  BatchedGemmArgs Product(int64_t tiles, int64_t group, Range vectors,
                          int64_t place, std::byte* scratch) const;

  void TransformOutputs(int64_t tiles, Range block, std::byte* scratch) const;

 private:
  // Of the slices that one tap along the depth reads.
  void TransformSlice(Range tiles, Range groups, int64_t tap,
                      std::byte* scratch) const;
  // For float Winograd. `pixel` is null, or some channels of one of its inputs.
  float ScaleOf(int64_t tile, const std::byte* pixel) const;
  // Pixels that are not whole vectors of adjacent channels pass through a copy.
  void StageInput(const std::byte* input, int64_t groups,
                  std::byte* stage) const;
  void TransformStaged(const OutputTransformArgs& real, int64_t channels,
                       std::byte* stage) const;

  const ConvArgs& args_;
  const FastConvFilter& packed_;
  const TileGrid& grid_;
  const Scheme& scheme_;
  const ProductShape& shape_;
  const Transforms& transforms_;
  const int64_t input_bytes_;  // Of an element.
  const int64_t output_bytes_;
  const int64_t input_channel_step_;
  const int64_t output_channel_step_;
  const bool scales_tiles_;
  const bool stages_input_;
  const bool stages_output_;
  const int64_t group_input_bytes_;  // Of a slice, in whole vectors.
  const Steps transformed_steps_;
  const Steps product_steps_;

  int64_t transformed_at_ = 0;
  int64_t products_at_ = 0;
  int64_t offsets_at_ = 0;
  int64_t scales_at_ = 0;
  int64_t padding_at_ = 0;
  int64_t stage_at_ = 0;
  int64_t scratch_bytes_ = 0;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_FAST_CONV_WORKSPACE_H_
