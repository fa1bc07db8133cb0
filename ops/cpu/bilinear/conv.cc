#include "strider/ops/cpu/bilinear/conv.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "strider/core/arithmetic.h"
#include "strider/ops/cpu/bilinear/cell_grid.h"
#include "strider/ops/cpu/bilinear/tasks.h"

namespace strider::internal {
namespace {

// An odd number of cache lines, so that strided accesses use every set.
int64_t Spread(int64_t bytes) {
  return (CeilDiv(bytes, Buffer::kAlignment) | 1) * Buffer::kAlignment;
}

// Points or products in scratch.
struct PointArray {
  PointArray(int64_t cells, int64_t points, int64_t point_bytes)
      : steps{.cell = Spread(points * Spread(point_bytes)),
              .point = Spread(point_bytes)},
        bytes(cells * steps.cell) {}

  Steps steps;
  int64_t bytes;
};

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

int64_t ChannelStep(const ConstTensorView& tensor) {
  return tensor.shape().Stride(1, tensor.layout()) * SizeOf(tensor.dtype());
}

class BilinearConv {
 public:
  BilinearConv(const ConvArgs& args, const BilinearFilter& packed, int threads)
      : args_(args),
        packed_(packed),
        scheme_(*packed.scheme),
        shape_(packed.shape),
        transforms_(packed.kernels->by_scheme[&scheme_ - kSchemes]),
        grid_(args.filter, scheme_, args.input, args.output),
        tasks_(args.filter.groups, packed, grid_.size(), threads),
        element_bytes_(SizeOf(args.input.dtype())),
        input_channel_step_(ChannelStep(args.input)),
        output_channel_step_(ChannelStep(args.output)),
        stages_input_(input_channel_step_ != element_bytes_ ||
                      shape_.inputs % shape_.input_lanes != 0),
        stages_output_(output_channel_step_ != element_bytes_ ||
                       shape_.outputs % shape_.lanes != 0),
        group_input_bytes_(shape_.input_vectors * shape_.input_lanes *
                           element_bytes_),
        points_(tasks_.cells.max_size(), scheme_.points(),
                tasks_.groups.max_size() * shape_.input_vectors *
                    shape_.vector_bytes),
        products_(tasks_.cells.max_size(), scheme_.points(),
                  tasks_.block_vectors * shape_.vector_bytes) {
    const auto reserve = [&](int64_t bytes) {
      return std::exchange(scratch_bytes_,
                           scratch_bytes_ + RoundUp(bytes, Buffer::kAlignment));
    };
    const int64_t input_bytes = tasks_.groups.max_size() * group_input_bytes_;
    reserve(sizeof(int64_t));
    points_at_ = reserve(points_.bytes);
    products_at_ = reserve(products_.bytes);
    offsets_at_ = reserve(tasks_.cells.max_size() * scheme_.outputs() *
                          int64_t{sizeof(int64_t)});
    padding_at_ = reserve(input_bytes);
    stage_at_ = reserve(
        std::max(stages_input_ ? scheme_.inputs() * input_bytes : 0,
                 stages_output_ ? scheme_.outputs() * tasks_.block_vectors *
                                      shape_.lanes * element_bytes_
                                : 0));
  }

  int64_t tasks() const { return tasks_.size(); }
  int64_t scratch_bytes() const { return scratch_bytes_; }

  void RunTask(int64_t index, std::byte* scratch) const {
    const auto [cells, groups, panels] = tasks_[index];
    const Fetch inputs = NextInputs(index);
    const CellGrid::Pixels outputs = grid_.NewOutputs(cells);
    // The worker's previous task may have left the same points.
    auto& held = *reinterpret_cast<int64_t*>(scratch);
    const int64_t wanted = 1 + index / tasks_.panels.parts;
    if (std::exchange(held, wanted) != wanted)
      TransformInputs(cells, groups, scratch);

    // Vectors of outputs are counted through all the groups.
    const int64_t per_group = shape_.output_vectors;
    const int64_t panel = packed_.kernels->panel_vectors;
    const int64_t end = (groups.end() - 1) * per_group +
                        std::min(panels.end() * panel, per_group);
    const int64_t first = groups.begin * per_group + panels.begin * panel;
    for (int64_t vector = first; vector < end;) {
      Range block = {vector, 0};
      do {
        const int64_t group = vector / per_group;
        const int64_t rest = std::min(end, (group + 1) * per_group) - vector;
        const int64_t room = tasks_.block_vectors - block.size;
        if (rest > room && block.size > 0) break;
        const Range part = {vector, std::min(rest, room)};
        ProductArgs call = Product(cells.size, group - groups.begin, part,
                                   block.size, scratch);
        // Each product fetches its own outputs, and a share of the next inputs.
        const int64_t row = inputs.rows * (vector - first) / (end - first);
        const auto fetch = [&](const Fetch& rows) {
          if (rows.rows > 0) call.fetches[call.fetch_count++] = rows;
        };
        fetch(OutputRows(args_.output.raw_data(), outputs, part));
        if (args_.residual != args_.output.raw_data())
          fetch(OutputRows(args_.residual, outputs, part));
        fetch({inputs.row + row * inputs.row_step,
               inputs.rows * (part.end() - first) / (end - first) - row,
               inputs.row_step, inputs.row_bytes});
        packed_.kernels->multiply(call);
        block.size += part.size;
        vector = part.end();
      } while (vector < end && !stages_output_);
      TransformOutputs(cells.size, block, scratch);
    }
  }

 private:
  // A thread takes its tasks in order.
  Fetch NextInputs(int64_t index) const {
    if (index + 1 == tasks() || args_.input.layout() != Layout::kChannelsLast)
      return {};
    const BilinearTask next = tasks_[index + 1];
    if (next.panels.begin != 0) return {};
    const CellGrid::Pixels pixels = grid_.NewInputs(next.cells);
    const int64_t group_bytes = args_.filter.group_inputs * element_bytes_;
    return {static_cast<const std::byte*>(args_.input.raw_data()) +
                pixels.offset + next.groups.begin * group_bytes,
            pixels.count, pixels.step, next.groups.size * group_bytes};
  }

  Fetch OutputRows(const void* tensor, const CellGrid::Pixels& pixels,
                   Range vectors) const {
    if (tensor == nullptr || args_.output.layout() != Layout::kChannelsLast)
      return {};
    return {static_cast<const std::byte*>(tensor) + pixels.offset +
                FirstChannel(vectors) * element_bytes_,
            pixels.count * scheme_.parts(), pixels.step / scheme_.parts(),
            vectors.size * shape_.lanes * element_bytes_};
  }

  int64_t FirstChannel(Range vectors) const {
    return vectors.begin / shape_.output_vectors * shape_.outputs +
           vectors.begin % shape_.output_vectors * shape_.lanes;
  }

  // Also lists where the cells' outputs are.
  void TransformInputs(Range cells, Range groups, std::byte* scratch) const {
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
    int64_t offsets[kMaxCellSize];
    const std::byte* inputs[kMaxCellSize];
    InputTransformArgs call = {.inputs = inputs,
                               .vectors = groups.size * shape_.input_vectors,
                               .point_step = points_.steps.point,
                               .scales = packed_.input_scales.data<float>(),
                               .part_channels = shape_.inputs,
                               .flip = args_.conversion.flip};
    for (int64_t cell = 0; cell < cells.size; ++cell) {
      grid_.Locate(cells.begin + cell, offsets,
                   outputs + cell * scheme_.outputs());
      for (int i = 0; i < size; ++i)
        inputs[i] = offsets[i] < 0 ? padding : first + offsets[i];
      for (int i = 0; stages_input_ && i < size; ++i) {
        if (offsets[i] < 0) continue;
        std::byte* staged = scratch + stage_at_ + i * bytes;
        for (int64_t group = 0; group < groups.size; ++group) {
          CopyStrided(inputs[i] + group * shape_.inputs * input_channel_step_,
                      input_channel_step_, staged + group * group_input_bytes_,
                      element_bytes_, shape_.inputs, element_bytes_);
        }
        inputs[i] = staged;
      }
      call.points = scratch + points_at_ + cell * points_.steps.cell;
      transforms_.input(call);
    }
  }

  // `group` counts from the task's first, `place` from the block's first
  // vector.
  ProductArgs Product(int64_t cells, int64_t group, Range vectors,
                      int64_t place, std::byte* scratch) const {
    return {.points = scheme_.points(),
            .weight_points = packed_.weight_points.data(),
            .cells = cells,
            .inputs = scratch + points_at_ +
                      group * shape_.input_vectors * shape_.vector_bytes,
            .input_steps = points_.steps,
            .input_vectors = shape_.input_vectors,
            .weights = packed_.weights.data() +
                       vectors.begin * shape_.vector_weight_bytes,
            .weight_point_count = scheme_.weight_points(),
            .products = scratch + products_at_ + place * shape_.vector_bytes,
            .product_steps = products_.steps,
            .product_vectors = vectors.size};
  }

  void TransformOutputs(int64_t cells, Range block, std::byte* scratch) const {
    const int64_t in_group = block.begin % shape_.output_vectors * shape_.lanes;
    const int64_t channel = FirstChannel(block);
    const int64_t skipped = channel * output_channel_step_;
    const auto* offsets =
        reinterpret_cast<const int64_t*>(scratch + offsets_at_);
    OutputTransformArgs call = {
        .point_step = products_.steps.point,
        .vectors = block.size,
        .output = static_cast<std::byte*>(args_.output.raw_data()) + skipped,
        .residual =
            args_.residual != nullptr
                ? static_cast<const std::byte*>(args_.residual) + skipped
                : nullptr,
        .epilogue = args_.epilogue,
        .first_channel = channel,
        .scales = packed_.output_scales.data<float>(),
        .part_channels = shape_.outputs};
    const int64_t channels =
        std::min(block.size * shape_.lanes, shape_.outputs - in_group);
    for (int64_t cell = 0; cell < cells; ++cell) {
      call.products = scratch + products_at_ + cell * products_.steps.cell;
      call.offsets = offsets + cell * scheme_.outputs();
      stages_output_ ? TransformStaged(call, channels, scratch + stage_at_)
                     : transforms_.output(call);
    }
  }

  // For outputs that are not whole vectors of adjacent channels.
  void TransformStaged(const OutputTransformArgs& real, int64_t channels,
                       std::byte* stage) const {
    const int size = scheme_.outputs();
    int64_t offsets[kMaxCellSize];
    for (int i = 0; i < size; ++i) {
      offsets[i] = real.offsets[i] < 0
                       ? -1
                       : i * real.vectors * shape_.lanes * element_bytes_;
      if (offsets[i] < 0 || real.residual == nullptr) continue;
      CopyStrided(real.residual + real.offsets[i], output_channel_step_,
                  stage + offsets[i], element_bytes_, channels, element_bytes_);
    }
    OutputTransformArgs call = real;
    call.offsets = offsets;
    call.output = stage;
    if (real.residual != nullptr) call.residual = stage;
    transforms_.output(call);
    for (int i = 0; i < size; ++i) {
      if (offsets[i] < 0) continue;
      CopyStrided(stage + offsets[i], element_bytes_,
                  real.output + real.offsets[i], output_channel_step_, channels,
                  element_bytes_);
    }
  }

  const ConvArgs& args_;
  const BilinearFilter& packed_;
  const Scheme& scheme_;
  const ProductShape& shape_;
  const Transforms& transforms_;
  const CellGrid grid_;
  const BilinearTasks tasks_;
  const int64_t element_bytes_;
  const int64_t input_channel_step_;
  const int64_t output_channel_step_;
  const bool stages_input_;
  const bool stages_output_;
  const int64_t group_input_bytes_;  // In whole vectors.
  const PointArray points_;
  const PointArray products_;

  // Scratch starts with a note of which points it holds.
  int64_t points_at_ = 0;
  int64_t products_at_ = 0;
  int64_t offsets_at_ = 0;
  int64_t padding_at_ = 0;
  int64_t stage_at_ = 0;
  int64_t scratch_bytes_ = 0;
};

}  // namespace

absl::Status RunConv(Context& context, const ConvArgs& args,
                     const BilinearFilter& packed) {
  if (args.output.shape()[0] == 0) return absl::OkStatus();
  const BilinearConv conv(args, packed, context.threads());
  return context.ParallelFor(
      {.name = "conv2d cells",
       .tasks = conv.tasks(),
       .scratch_bytes = conv.scratch_bytes()},
      [&](int64_t task, std::byte* scratch) { conv.RunTask(task, scratch); });
}

}  // namespace strider::internal
