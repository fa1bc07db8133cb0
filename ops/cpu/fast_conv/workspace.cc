#include "strider/ops/cpu/fast_conv/workspace.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "strider/core/arithmetic.h"
#include "strider/ops/cpu/fast_conv/float_accuracy.h"

namespace strider::internal {
namespace {

// An odd number of cache lines, so that strided accesses use every set.
int64_t Spread(int64_t bytes) {
  return (CeilDiv(bytes, Buffer::kAlignment) | 1) * Buffer::kAlignment;
}

Steps StepsOf(const Scheme& scheme, int64_t position_bytes) {
  return {.tile = Spread(scheme.positions() * Spread(position_bytes)),
          .position = Spread(position_bytes)};
}

// Copies `count` elements of `bytes` each, 1 or 4.
void CopyStrided(const std::byte* from, int64_t from_step, std::byte* to,
                 int64_t to_step, int64_t count, int64_t bytes) {
  if (from_step == bytes && to_step == bytes) {
    std::memcpy(to, from, count * bytes);
  } else if (bytes == 1) {
    for (int64_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
  } else {
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(to + i * to_step, from + i * from_step, sizeof(float));
  }
}

}  // namespace

Workspace::Workspace(const ConvArgs& args, const FastConvFilter& packed,
                     const TileGrid& grid, const FastConvTasks& tasks)
    : args_(args),
      packed_(packed),
      grid_(grid),
      scheme_(*packed.scheme),
      shape_(packed.shape),
      transforms_(packed.kernels->by_scheme[&scheme_ - kSchemes]),
      input_bytes_(SizeOf(args.input.dtype())),
      output_bytes_(SizeOf(args.output.dtype())),
      input_channel_step_(Volume(args.input).channel_step),
      output_channel_step_(Volume(args.output).channel_step),
      scales_tiles_(!packed.kernels->integer && scheme_.parts() == 1),
      stages_input_(input_channel_step_ != input_bytes_ ||
                    shape_.inputs % shape_.input_lanes != 0),
      stages_output_(output_channel_step_ != output_bytes_ ||
                     shape_.outputs % shape_.lanes != 0),
      group_input_bytes_(shape_.slice_vectors * shape_.input_lanes *
                         input_bytes_),
      transformed_steps_(
          StepsOf(scheme_, tasks.groups.max_size() * shape_.input_vectors *
                               shape_.vector_bytes)),
      product_steps_(
          StepsOf(scheme_, tasks.block_vectors * shape_.vector_bytes)) {
  const auto reserve = [&](int64_t bytes) {
    return std::exchange(scratch_bytes_,
                         scratch_bytes_ + RoundUp(bytes, Buffer::kAlignment));
  };
  const int64_t pixel_bytes = tasks.groups.max_size() * group_input_bytes_;
  reserve(sizeof(int64_t));
  transformed_at_ = reserve(tasks.tiles.max_size() * transformed_steps_.tile);
  products_at_ = reserve(tasks.tiles.max_size() * product_steps_.tile);
  offsets_at_ = reserve(tasks.tiles.max_size() * scheme_.outputs() *
                        int64_t{sizeof(int64_t)});
  scales_at_ = reserve(tasks.tiles.max_size() * int64_t{sizeof(float)});
  padding_at_ = reserve(pixel_bytes);
  stage_at_ = reserve(
      std::max(stages_input_ ? scheme_.inputs() * pixel_bytes : 0,
               stages_output_ ? scheme_.outputs() * tasks.block_vectors *
                                    shape_.lanes * output_bytes_
                              : 0));
}

void Workspace::TransformInputs(Range tiles, Range groups,
                                std::byte* scratch) const {
  for (int64_t tap = 0; tap < args_.filter.z.kernel; ++tap)
    TransformSlice(tiles, groups, tap, scratch);
}

void Workspace::TransformSlice(Range tiles, Range groups, int64_t tap,
                               std::byte* scratch) const {
  const int64_t bytes = groups.size * group_input_bytes_;
  const int size = scheme_.inputs();
  std::byte* padding = scratch + padding_at_;
  std::memset(padding, args_.conversion.padding_byte, bytes);
  // The lanes beyond a group meet zero weights, but must not hold a NaN.
  if (stages_input_) std::memset(scratch + stage_at_, 0, size * bytes);
  const std::byte* first =
      static_cast<const std::byte*>(args_.input.raw_data()) +
      groups.begin * shape_.inputs * input_channel_step_;
  auto* outputs = reinterpret_cast<int64_t*>(scratch + offsets_at_);
  auto* scales = reinterpret_cast<float*>(scratch + scales_at_);
  // Under the usual padding, this input is never in it.
  const int second = std::min(scheme_.y.inputs() - 1, 1) * scheme_.x.inputs() +
                     std::min(scheme_.x.inputs() - 1, 1);
  int64_t offsets[kMaxTileSize];
  const std::byte* inputs[kMaxTileSize];
  InputTransformArgs call = {.inputs = inputs,
                             .vectors = groups.size * shape_.slice_vectors,
                             .position_step = transformed_steps_.position,
                             .scales = packed_.input_scales.data<float>(),
                             .part_channels = shape_.inputs,
                             .flip = args_.conversion.flip};
  // Of the tile that `inputs` lists, if others can be listed relative to it.
  std::optional<TileGrid::Corner> listed;
  const int64_t* listed_outputs = nullptr;
  const int output_count = scheme_.outputs();
  for (int64_t tile = 0; tile < tiles.size; ++tile, outputs += output_count) {
    const std::optional<TileGrid::Corner> corner =
        stages_input_ ? std::nullopt
                      : grid_.CornerIfInside(tiles.begin + tile, tap);
    if (corner && listed) {
      call.shift = corner->input - listed->input;
      for (int i = 0; tap == 0 && i < output_count; ++i)
        outputs[i] = listed_outputs[i] + corner->output - listed->output;
    } else {
      listed = corner;
      listed_outputs = outputs;
      call.shift = 0;
      grid_.Locate(tiles.begin + tile, tap, offsets, outputs);
      for (int i = 0; i < size; ++i)
        inputs[i] = offsets[i] < 0 ? padding : first + offsets[i];
    }
    if (scales_tiles_) {
      if (tap == 0) {
        scales[tile] = ScaleOf(
            tiles.begin + tile,
            offsets[second] < 0 ? nullptr : inputs[second] + call.shift);
      }
      call.scale = scales[tile];
    }
    for (int i = 0; stages_input_ && i < size; ++i) {
      if (offsets[i] < 0) continue;
      std::byte* stage = scratch + stage_at_ + i * bytes;
      StageInput(std::exchange(inputs[i], stage), groups.size, stage);
    }
    call.transformed = scratch + transformed_at_ +
                       tile * transformed_steps_.tile +
                       tap * shape_.slice_vectors * shape_.vector_bytes;
    transforms_.input(call);
  }
}

float Workspace::ScaleOf(int64_t tile, const std::byte* pixel) const {
  const auto largest_of = [&](const std::byte* first, int64_t channels) {
    return LargestSize(reinterpret_cast<const float*>(first), channels,
                       input_channel_step_ / input_bytes_);
  };
  // A glance nearly always settles it.
  if (pixel != nullptr &&
      largest_of(pixel, std::min<int64_t>(shape_.inputs, 8)) >= kLeastUsualSize)
    return WinogradInputScale(1);
  const auto* input = static_cast<const std::byte*>(args_.input.raw_data());
  float largest = 0;
  for (int64_t tap = 0; tap < args_.filter.z.kernel; ++tap) {
    int64_t inputs[kMaxTileSize];
    int64_t outputs[kMaxTileSize];
    grid_.Locate(tile, tap, inputs, outputs);
    for (int i = 0; i < scheme_.inputs() && largest < kLeastUsualSize; ++i) {
      if (inputs[i] < 0) continue;
      largest = std::max(
          largest_of(input + inputs[i], args_.filter.in_channels()), largest);
    }
  }
  return WinogradInputScale(largest);
}

void Workspace::StageInput(const std::byte* input, int64_t groups,
                           std::byte* stage) const {
  for (int64_t group = 0; group < groups; ++group) {
    CopyStrided(input + group * shape_.inputs * input_channel_step_,
                input_channel_step_, stage + group * group_input_bytes_,
                input_bytes_, shape_.inputs, input_bytes_);
  }
}

BatchedGemmArgs Workspace::Product(int64_t tiles, int64_t group, Range vectors,
                                   int64_t place, std::byte* scratch) const {
  return {.positions = scheme_.positions(),
          .weight_positions = packed_.weight_positions.data(),
          .tiles = tiles,
          .inputs = scratch + transformed_at_ +
                    group * shape_.input_vectors * shape_.vector_bytes,
          .input_steps = transformed_steps_,
          .input_vectors = shape_.input_vectors,
          .summed_vectors = packed_.summed_vectors,
          .weights = packed_.weights.data() +
                     vectors.begin * shape_.vector_weight_bytes,
          .weight_position_count = scheme_.weight_positions(),
          .products = scratch + products_at_ + place * shape_.vector_bytes,
          .product_steps = product_steps_,
          .product_vectors = vectors.size};
}

void Workspace::TransformOutputs(int64_t tiles, Range block,
                                 std::byte* scratch) const {
  const int64_t in_group = block.begin % shape_.output_vectors * shape_.lanes;
  const int64_t channel = shape_.FirstChannel(block.begin);

  const auto* offsets = reinterpret_cast<const int64_t*>(scratch + offsets_at_);
  const auto* scales = reinterpret_cast<const float*>(scratch + scales_at_);
  OutputTransformArgs call = {
      .position_step = product_steps_.position,
      .vectors = block.size,
      .destination = args_.DestinationAt(channel * output_channel_step_),
      .epilogue = args_.epilogue,
      .first_channel = channel,
      .scales = packed_.output_scales.data<float>(),
      .part_channels = shape_.outputs};
  const int64_t channels =
      std::min(block.size * shape_.lanes, shape_.outputs - in_group);
  for (int64_t tile = 0; tile < tiles; ++tile) {
    call.products = scratch + products_at_ + tile * product_steps_.tile;
    call.offsets = offsets + tile * scheme_.outputs();
    if (scales_tiles_) call.scale = 1 / scales[tile] / packed_.weight_scale;
    stages_output_ ? TransformStaged(call, channels, scratch + stage_at_)
                   : transforms_.output(call);
  }
}

void Workspace::TransformStaged(const OutputTransformArgs& real,
                                int64_t channels, std::byte* stage) const {
  const int size = scheme_.outputs();
  int64_t offsets[kMaxTileSize];
  for (int i = 0; i < size; ++i) {
    offsets[i] = real.offsets[i] < 0
                     ? -1
                     : i * real.vectors * shape_.lanes * output_bytes_;
    if (offsets[i] < 0 || real.destination.residual == nullptr) continue;
    CopyStrided(real.destination.residual + real.offsets[i],
                output_channel_step_, stage + offsets[i], output_bytes_,
                channels, output_bytes_);
  }
  OutputTransformArgs call = real;
  call.offsets = offsets;
  call.destination.output = stage;
  if (real.destination.residual != nullptr) call.destination.residual = stage;
  transforms_.output(call);
  for (int i = 0; i < size; ++i) {
    if (offsets[i] < 0) continue;
    CopyStrided(stage + offsets[i], output_bytes_,
                real.destination.output + real.offsets[i], output_channel_step_,
                channels, output_bytes_);
  }
}

}  // namespace strider::internal
