// Dense tensors: Tensor owns its memory, the views borrow the caller's.
//
//   std::vector<float> pixels(3 * 224 * 224);
//   ConstTensorView image(pixels.data(), {1, 3, 224, 224},
//                         Layout::kChannelsLast);
//   absl::StatusOr<Tensor> planes = Tensor::CopyOf(image, Layout::kContiguous);

#ifndef STRIDER_CORE_TENSOR_H_
#define STRIDER_CORE_TENSOR_H_

#include <cstdint>
#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/device.h"
#include "strider/core/dtype.h"
#include "strider/core/memory.h"
#include "strider/core/shape.h"

namespace strider {

// Use the aliases below. The memory must hold the whole shape and outlive the
// view. Making a view checks nothing; every function that takes one does.
template <typename Void>
class BasicTensorView {
  template <typename T>
  using Element = std::conditional_t<std::is_const_v<Void>, const T, T>;

 public:
  BasicTensorView(Void* data, DType dtype, Shape shape,
                  Layout layout = Layout::kContiguous,
                  Device device = Device::Cpu())
      : data_(data),
        dtype_(dtype),
        shape_(std::move(shape)),
        layout_(layout),
        device_(device) {}

  template <typename T>
  BasicTensorView(T* data, Shape shape, Layout layout = Layout::kContiguous,
                  Device device = Device::Cpu())
      : BasicTensorView(data, DTypeOf(data), std::move(shape), layout, device) {
  }

  // A writable view converts to a read-only one.
  template <typename Other,
            typename = std::enable_if_t<std::is_convertible_v<Other*, Void*>>>
  BasicTensorView(const BasicTensorView<Other>& other)  // NOLINT: implicit
      : BasicTensorView(other.raw_data(), other.dtype(), other.shape(),
                        other.layout(), other.device()) {}

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  Layout layout() const { return layout_; }
  Device device() const { return device_; }
  Void* raw_data() const { return data_; }

  // Null unless T is the element type.
  template <typename T>
  Element<T>* data() const {
    auto* typed = static_cast<Element<T>*>(data_);
    return DTypeOf(typed) == dtype_ ? typed : nullptr;
  }

  // The elements in memory order; none unless T is the element type.
  template <typename T>
  absl::Span<Element<T>> elements() const {
    if (data<T>() == nullptr) return {};
    return {data<T>(), static_cast<size_t>(shape_.num_elements())};
  }

 private:
  Void* data_;
  DType dtype_;
  Shape shape_;
  Layout layout_;
  Device device_;
};

using TensorView = BasicTensorView<void>;
using ConstTensorView = BasicTensorView<const void>;

// Move-only; converts to either view. These functions serve the CPU: for a GPU,
// see Context::Allocate() and Context::Copy().
class Tensor {
 public:
  // The elements are left uninitialized.
  static absl::StatusOr<Tensor> Allocate(DType dtype, Shape shape,
                                         Layout layout = Layout::kContiguous);

  // The same logical tensor as `source`, stored in `layout`.
  static absl::StatusOr<Tensor> CopyOf(const ConstTensorView& source,
                                       Layout layout);

  DType dtype() const { return view_.dtype(); }
  const Shape& shape() const { return view_.shape(); }
  Layout layout() const { return view_.layout(); }
  Device device() const { return view_.device(); }

  TensorView view() { return view_; }
  ConstTensorView view() const { return view_; }
  operator TensorView() & { return view_; }           // NOLINT: implicit
  operator ConstTensorView() const { return view_; }  // NOLINT: implicit

  // As on the views.
  template <typename T>
  T* data() {
    return view_.data<T>();
  }
  template <typename T>
  const T* data() const {
    return view_.data<T>();
  }
  template <typename T>
  absl::Span<T> elements() {
    return view_.elements<T>();
  }
  template <typename T>
  absl::Span<const T> elements() const {
    return view_.elements<T>();
  }

 private:
  friend class Context;

  Tensor(Buffer buffer, TensorView view)
      : buffer_(std::move(buffer)), view_(std::move(view)) {}

  Buffer buffer_;
  TensorView view_;
};

}  // namespace strider

#endif  // STRIDER_CORE_TENSOR_H_
