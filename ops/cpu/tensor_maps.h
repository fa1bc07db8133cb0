// Where a convolution's inputs and outputs lie in memory.
//
// The kernels compute a batch of 2-D images. In 3-D an image is one slice of
// the output, and each tap along the depth reads a slice of the input. The
// images of a sub-convolution are spread out over the tensor. All offsets and
// steps are in bytes.

#ifndef STRIDER_OPS_CPU_TENSOR_MAPS_H_
#define STRIDER_OPS_CPU_TENSOR_MAPS_H_

#include <cstddef>
#include <cstdint>

#include "strider/core/tensor.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/range.h"

namespace strider::internal {

// The offset of what is not in its tensor.
inline constexpr int64_t kOutside = -1;

// A tensor of rank 3 to 5, with a size of 1 along each axis that it lacks. For
// `pitch`, see Pitches.
struct Volume {
  explicit Volume(const ConstTensorView& tensor, int64_t pitch = 0);

  int64_t element_bytes;
  int64_t batch;
  int64_t channels;
  int64_t depth;
  int64_t height;
  int64_t width;
  int64_t batch_step;
  int64_t channel_step;  // As if channels-last where the layouts agree.
  int64_t slice_step;
  int64_t row_step;
  int64_t column_step;
};

class InputMap : public Volume {
 public:
  // Keeps a reference to `filter`.
  InputMap(const ConvFilter& filter, const ConstTensorView& input,
           int64_t pitch);

  // The slice that an image reads with a tap, or kOutside if that is padding.
  int64_t SliceAt(int64_t image, int64_t tap) const {
    const int64_t item = slices_ == 1 ? image : image / slices_;
    const int64_t slice = (image - item * slices_) * z_.stride +
                          tap * z_.dilation - z_.pad_before;
    return slice >= 0 && slice < depth ? item * batch_step + slice * slice_step
                                       : kOutside;
  }

 private:
  const FilterAxis& z_;
  int64_t slices_;  // Of the output.
};

// Some of what the kernels compute.
struct OutputBlock {
  int64_t image;
  Range rows;
  Range columns;
  Range channels;
};

class OutputMap {
 public:
  // Keeps a reference to `filter`.
  OutputMap(const ConvFilter& filter, const Shape& input,
            const ConstTensorView& output, int64_t pitch);

  const Volume& tensor() const { return tensor_; }

  // What the kernels compute.
  int64_t images() const { return tensor_.batch * slices_; }
  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }

  // Whether that is the whole tensor, pixel for pixel.
  bool whole() const { return whole_; }
  // Whether some of it falls outside the tensor, as only joined phases can.
  bool ragged() const { return ragged_; }

  // Unless it is ragged, an output's offset is the sum of these four.
  int64_t ImageAt(int64_t image) const {
    const int64_t item = slices_ == 1 ? image : image / slices_;
    return origin_ + item * tensor_.batch_step +
           (image - item * slices_) * slice_step_;
  }
  int64_t row_step() const { return row_step_; }
  int64_t column_step() const { return column_step_; }
  int64_t ChannelAt(int64_t channel) const;

  int64_t CornerOf(const OutputBlock& block) const {
    return ImageAt(block.image) + block.rows.begin * row_step_ +
           block.columns.begin * column_step_ + ChannelAt(block.channels.begin);
  }

  // These copy between the tensor, or one like it, and a channels-last
  // block, and skip what falls outside. If the map is whole(), the block's
  // pixels are consecutive, and its columns may run on into later rows.
  void Gather(const OutputBlock& block, const std::byte* tensor,
              std::byte* staged, int64_t pixel_bytes) const;
  void Scatter(const OutputBlock& block, const std::byte* staged,
               int64_t pixel_bytes, std::byte* tensor) const;

 private:
  // Of a channel that the kernels compute.
  struct Phase {
    int64_t z;
    int64_t y;
    int64_t x;
    int64_t channel;  // Of the tensor.
  };
  Phase PhaseOf(int64_t channel) const;

  // Calls `copy(staged offset, tensor offset, pixels, bytes of each)`.
  template <typename Copy>
  void ForEachStrip(const OutputBlock& block, int64_t pixel_bytes,
                    Copy copy) const;

  const ConvFilter& filter_;
  Volume tensor_;
  int64_t slices_;
  int64_t rows_;
  int64_t columns_;
  int64_t slice_step_;
  int64_t row_step_;
  int64_t column_step_;
  int64_t origin_;
  bool whole_;
  bool ragged_;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_TENSOR_MAPS_H_
