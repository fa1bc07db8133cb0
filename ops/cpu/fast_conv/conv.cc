#include <algorithm>
#include <utility>

#include "strider/ops/cpu/fast_conv/filter.h"
#include "strider/ops/cpu/fast_conv/workspace.h"

namespace strider::internal {
namespace {

class FastConv {
 public:
  FastConv(const ConvArgs& args, const FastConvFilter& packed, int threads)
      : args_(args),
        packed_(packed),
        shape_(packed.shape),
        grid_(args.filter, *packed.scheme, args.input, args.output,
              args.pitches),
        tasks_(args.filter, packed, grid_.size(), threads),
        workspace_(args, packed, grid_, tasks_) {}

  int64_t tasks() const { return tasks_.size(); }
  int64_t scratch_bytes() const { return workspace_.scratch_bytes(); }

  void RunTask(int64_t index, std::byte* scratch) const {
    const auto [tiles, groups, panels] = tasks_[index];
    const PrefetchRows inputs = NextInputs(index);
    const TileGrid::Pixels outputs = grid_.NewOutputs(tiles);
    // The worker's previous task may have transformed the same inputs.
    auto& held = *reinterpret_cast<int64_t*>(scratch);
    const int64_t wanted = 1 + index / tasks_.panels.parts;
    if (std::exchange(held, wanted) != wanted)
      workspace_.TransformInputs(tiles, groups, scratch);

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
        BatchedGemmArgs call = workspace_.Product(
            tiles.size, group - groups.begin, part, block.size, scratch);
        // Each product prefetches its own outputs, and a share of the next
        // inputs.
        const int64_t row = inputs.rows * (vector - first) / (end - first);
        const auto prefetch = [&](const PrefetchRows& rows) {
          if (rows.rows > 0) call.prefetches[call.prefetch_count++] = rows;
        };
        prefetch(OutputRows(args_.output.raw_data(), outputs, part));
        if (args_.residual != args_.output.raw_data())
          prefetch(OutputRows(args_.residual, outputs, part));
        prefetch({inputs.row + row * inputs.row_step,
                  inputs.rows * (part.end() - first) / (end - first) - row,
                  inputs.row_step, inputs.row_bytes});
        packed_.kernels->multiply(call);
        block.size += part.size;
        vector = part.end();
      } while (vector < end && workspace_.blocks_span_groups());
      workspace_.TransformOutputs(tiles.size, block, scratch);
    }
  }

 private:
  // A thread takes its tasks in order.
  PrefetchRows NextInputs(int64_t index) const {
    if (index + 1 == tasks() || args_.input.layout() != Layout::kChannelsLast)
      return {};
    const FastConvTask next = tasks_[index + 1];
    if (next.panels.begin != 0) return {};
    const TileGrid::Pixels pixels = grid_.NewInputs(next.tiles);
    const int64_t group_bytes =
        args_.filter.group_inputs * SizeOf(args_.input.dtype());
    return {static_cast<const std::byte*>(args_.input.raw_data()) +
                pixels.offset + next.groups.begin * group_bytes,
            pixels.count, pixels.step, next.groups.size * group_bytes};
  }

  PrefetchRows OutputRows(const void* tensor, const TileGrid::Pixels& pixels,
                          Range vectors) const {
    if (tensor == nullptr || args_.output.layout() != Layout::kChannelsLast)
      return {};
    const int64_t bytes = SizeOf(args_.output.dtype());
    return {static_cast<const std::byte*>(tensor) + pixels.offset +
                shape_.FirstChannel(vectors.begin) * bytes,
            pixels.count * packed_.scheme->parts(),
            pixels.step / packed_.scheme->parts(),
            vectors.size * shape_.lanes * bytes};
  }

  const ConvArgs& args_;
  const FastConvFilter& packed_;
  const ProductShape& shape_;
  const TileGrid grid_;
  const FastConvTasks tasks_;
  const Workspace workspace_;
};

}  // namespace

absl::Status RunConv(Context& context, const ConvArgs& args,
                     const FastConvFilter& packed) {
  if (args.empty()) return absl::OkStatus();
  const FastConv conv(args, packed, context.threads());
  return context.ParallelFor(
      {.name = "conv2d cells",
       .tasks = conv.tasks(),
       .scratch_bytes = conv.scratch_bytes()},
      [&](int64_t task, std::byte* scratch) { conv.RunTask(task, scratch); });
}

}  // namespace strider::internal
