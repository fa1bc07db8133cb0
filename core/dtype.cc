#include "strider/core/dtype.h"

namespace strider {
namespace {

struct DTypeInfo {
  const char* name;
  int64_t size;
};

// In the order of the enumerators.
constexpr DTypeInfo kDTypes[] = {{"float32", 4}, {"uint8", 1}, {"int8", 1},
                                 {"int32", 4},   {"int64", 8}, {"bool", 1}};

}  // namespace

int64_t SizeOf(DType dtype) { return kDTypes[static_cast<int>(dtype)].size; }

const char* DTypeName(DType dtype) {
  return kDTypes[static_cast<int>(dtype)].name;
}

}  // namespace strider
