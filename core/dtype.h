// The element types of tensors.

#ifndef STRIDER_CORE_DTYPE_H_
#define STRIDER_CORE_DTYPE_H_

#if __cplusplus < 202002L
#error "Strider needs C++20: pass --cxxopt=-std=c++20 to the whole build."
#endif

#include <cstdint>

namespace strider {

enum class DType { kFloat32, kUInt8, kInt8, kInt32, kInt64, kBool };

// Bytes in one element.
int64_t SizeOf(DType dtype);

// NumPy's name for the type, such as "float32".
const char* DTypeName(DType dtype);

// The DType of the elements that a pointer points to.
constexpr DType DTypeOf(const float*) { return DType::kFloat32; }
constexpr DType DTypeOf(const uint8_t*) { return DType::kUInt8; }
constexpr DType DTypeOf(const int8_t*) { return DType::kInt8; }
constexpr DType DTypeOf(const int32_t*) { return DType::kInt32; }
constexpr DType DTypeOf(const int64_t*) { return DType::kInt64; }
constexpr DType DTypeOf(const bool*) { return DType::kBool; }

}  // namespace strider

#endif  // STRIDER_CORE_DTYPE_H_
