// The standard and Abseil headers that most sources include. Parsing them takes
// as long as compiling the rest of a typical source. See precompiled.bzl.

#ifndef STRIDER_BAZEL_PRECOMPILED_LIBRARY_H_
#define STRIDER_BAZEL_PRECOMPILED_LIBRARY_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

#endif  // STRIDER_BAZEL_PRECOMPILED_LIBRARY_H_
