// One of XNNPACK's convolution operators, whatever the version of its API.

#ifndef STRIDER_OPS_XNNPACK_OPERATOR_H_
#define STRIDER_OPS_XNNPACK_OPERATOR_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "strider/core/memory.h"
#include "strider/ops/conv_geometry.h"

struct pthreadpool;
struct xnn_operator;

namespace strider::internal::xnnpack {

// How far XNNPACK may read past the end of any array that it is given.
inline constexpr int64_t kOverread = 16;

// Channels-last images.
struct Images {
  int64_t count;
  int64_t height;
  int64_t width;
  const void* input;
  void* output;
};

// output = max(round((Σ (input - its zero point) * weight + bias) * multiplier)
// + its zero point, min). The three values count from the least of their type.
struct IntegerArgs {
  int32_t input_zero_point;
  int32_t output_zero_point;
  int32_t output_min;  // Below 255.
  const int32_t* bias;
  const float* multipliers;  // From 2^-32 to below 256.
};

// Holds its own packing of the weights, which are given channels-last.
// Every array needs kOverread readable bytes after it. Not thread-safe.
class Operator {
 public:
  // `min` is below `max`.
  static absl::StatusOr<Operator> Float(const ConvFilter& filter,
                                        const float* weights, const float* bias,
                                        float min, float max);
  // From int8 to int8, with a multiplier for each channel.
  static absl::StatusOr<Operator> Signed(const ConvFilter& filter,
                                         const int8_t* weights,
                                         const IntegerArgs& args);
  // From uint8 to uint8, with one multiplier.
  static absl::StatusOr<Operator> Unsigned(const ConvFilter& filter,
                                           const uint8_t* weights,
                                           uint8_t weight_zero_point,
                                           const IntegerArgs& args);

  // A null pool stands for the calling thread.
  absl::Status Run(const Images& images, pthreadpool* pool);

 private:
  enum class Type { kFloat, kSigned, kUnsigned };
  struct Delete {
    void operator()(xnn_operator* op) const;
  };

  template <typename Function, typename... Args>
  static absl::StatusOr<Operator> Create(Type type, Function create,
                                         const ConvFilter& filter,
                                         Args... args);
  Operator(Type type, xnn_operator* op) : type_(type), op_(op) {}

  Type type_;
  std::unique_ptr<xnn_operator, Delete> op_;
  Buffer workspace_;
};

}  // namespace strider::internal::xnnpack

#endif  // STRIDER_OPS_XNNPACK_OPERATOR_H_
