// The kernel for everything that computes each element from at most three
// others: arithmetic, activations, and copies between any two sets of strides.

#ifndef STRIDER_OPS_CUDA_MAP_KERNEL_H_
#define STRIDER_OPS_CUDA_MAP_KERNEL_H_

#include <cmath>
#include <cstdint>

#include "strider/core/cuda/kernel.h"
#include "strider/ops/nn/functions.h"

namespace strider::cuda {

// Of the inputs a, b and c.
enum class MapOp {
  kCopy,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kPow,
  kMin,
  kMax,
  kPRelu,
  kAddThree,
  kScaleShift,  // a b + c
  kUnary,
};

// The operation, and then limits on its result. NaN stays NaN.
struct Formula {
  STRIDER_DEVICE float operator()(float a, float b, float c) const {
    return internal::ScalarMath::Clamp(Unlimited(a, b, c), min, max);
  }

  MapOp op = MapOp::kCopy;
  nn::UnaryFunction function = {};  // Of a, for kUnary.
  float min = -INFINITY;
  float max = INFINITY;

 private:
  STRIDER_DEVICE float Unlimited(float a, float b, float c) const {
    switch (op) {
      case MapOp::kCopy:
        break;
      case MapOp::kAdd:
        return a + b;
      case MapOp::kSub:
        return a - b;
      case MapOp::kMul:
        return a * b;
      case MapOp::kDiv:
        return a / b;
      case MapOp::kPow:
        return powf(a, b);
      case MapOp::kMin:
        return a < b || std::isnan(a) ? a : b;
      case MapOp::kMax:
        return a > b || std::isnan(a) ? a : b;
      case MapOp::kPRelu:
        return a < 0 ? a * b : a;
      case MapOp::kAddThree:
        return a + b + c;
      case MapOp::kScaleShift:
        return fmaf(a, b, c);
      case MapOp::kUnary:
        internal::ForEachFunction<internal::ScalarMath>(
            [&](const internal::FunctionRow& row, auto formula) {
              if (row.op != function.op) return;
              a = internal::Apply(formula, a, function.alpha, function.beta);
            });
    }
    return a;
  }
};

struct MapKernel {
  static constexpr int kMaxRank = 8;
  static constexpr int kMaxInputs = 3;

  struct Axis {
    int64_t size;
    int64_t output_stride;
    int64_t input_strides[kMaxInputs];
  };

  template <typename Block>
  STRIDER_DEVICE void Run(Block& block) const {
    ForEachIndex(block, count, [&](auto index) {
      int64_t to = 0;
      int64_t from[kMaxInputs] = {};
      for (int a = 0; a < rank; ++a) {
        const Axis& axis = axes[a];
        const int64_t at = a + 1 < rank ? TakeDigit(index, axis.size) : index;
        to += at * axis.output_stride;
        for (int i = 0; i < kMaxInputs; ++i) {
          from[i] += at * axis.input_strides[i];
        }
      }
      float values[kMaxInputs] = {};
      for (int i = 0; i < kMaxInputs; ++i) {
        if (inputs[i] != nullptr) values[i] = block.Load(inputs[i] + from[i]);
      }
      block.Store(output + to, formula(values[0], values[1], values[2]));
    });
  }

  Formula formula;
  const float* inputs[kMaxInputs];  // Null if not used.
  float* output;
  int64_t count;
  int rank;
  Axis axes[kMaxRank];  // The output's densest first.
};

}  // namespace strider::cuda

#endif  // STRIDER_OPS_CUDA_MAP_KERNEL_H_
