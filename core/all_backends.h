#ifndef STRIDER_CORE_ALL_BACKENDS_H_
#define STRIDER_CORE_ALL_BACKENDS_H_

#include <vector>

#include "strider/core/backend.h"

namespace strider {

// Linked or not. Native comes first.
std::vector<Backend> AllBackends();

}  // namespace strider

#endif  // STRIDER_CORE_ALL_BACKENDS_H_
