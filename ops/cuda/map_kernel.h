// The kernel for everything that computes each element from at most three
// others: arithmetic, activations, and copies between any two sets of strides.

#ifndef STRIDER_OPS_CUDA_MAP_KERNEL_H_
#define STRIDER_OPS_CUDA_MAP_KERNEL_H_

#include <cmath>
#include <cstdint>

#include "strider/core/cuda/kernel.h"

namespace strider::cuda {

// Of the inputs a, b and c. ops/nn/elementwise.h defines the activations.
enum class MapOp {
  kCopy,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kPow,
  kAddThree,
  kScaleShift,  // a b + c
  kLeakyRelu,
  kSigmoid,
  kHardSigmoid,
  kHardSwish,
  kSilu,
  kTanh,
  kErf,
  kGelu,
  kGeluTanh,
  kExp,
  kSqrt,
  kNeg,
  kAbs,
  kReciprocal,
};

// The operation, and then limits on its result. NaN stays NaN.
struct Formula {
  STRIDER_DEVICE float operator()(float a, float b, float c) const {
    return Limit(Unlimited(a, b, c), min, max);
  }

  MapOp op = MapOp::kCopy;
  float alpha = 0;
  float beta = 0;
  float min = -INFINITY;
  float max = INFINITY;

 private:
  STRIDER_DEVICE static float Limit(float x, float low, float high) {
    const float raised = x < low ? low : x;
    return raised > high ? high : raised;
  }

  // A closed gate gives 0 even for an infinity, which is the limit.
  STRIDER_DEVICE static float Gated(float x, float gate) {
    return gate == 0 ? 0 : x * gate;
  }

  STRIDER_DEVICE static float Sigmoid(float x) { return 1 / (1 + expf(-x)); }

  STRIDER_DEVICE float Unlimited(float a, float b, float c) const {
    constexpr float kRootHalf = 0.70710678F;
    constexpr float kRootEightOverPi = 1.59576912F;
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
      case MapOp::kAddThree:
        return a + b + c;
      case MapOp::kScaleShift:
        return fmaf(a, b, c);
      case MapOp::kLeakyRelu:
        return a < 0 ? Gated(a, alpha) : a;
      case MapOp::kSigmoid:
        return Sigmoid(a);
      case MapOp::kHardSigmoid:
        return Limit(alpha * a + beta, 0, 1);
      case MapOp::kHardSwish:
        return Gated(a, Limit(a / 6 + 0.5F, 0, 1));
      case MapOp::kSilu:
        return Gated(a, Sigmoid(a));
      case MapOp::kTanh:
        return tanhf(a);
      case MapOp::kErf:
        return erff(a);
      case MapOp::kGelu:  // 1 + erf would cancel for a negative input.
        return Gated(a, erfcf(-a * kRootHalf) / 2);
      case MapOp::kGeluTanh:  // (1 + tanh(u)) / 2 is sigmoid(2 u).
        return Gated(a,
                     Sigmoid(kRootEightOverPi * (a + 0.044715F * a * a * a)));
      case MapOp::kExp:
        return expf(a);
      case MapOp::kSqrt:
        return sqrtf(a);
      case MapOp::kNeg:
        return -a;
      case MapOp::kAbs:
        return fabsf(a);
      case MapOp::kReciprocal:
        return 1 / a;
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
