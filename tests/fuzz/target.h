// What must hold for any bytes at all, for each reader and for the options of
// a convolution. libFuzzer and the seeded property test share these.

#ifndef STRIDER_TESTS_FUZZ_TARGET_H_
#define STRIDER_TESTS_FUZZ_TARGET_H_

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strider/tests/support/conv_cases.h"

namespace strider::fuzz {

enum class Outcome { kRefused, kAccepted };

// An error is a broken property, and so a fault in Strider.
using Verdict = absl::StatusOr<Outcome>;

struct Target {
  const char* name;
  Verdict (*check)(const std::string& bytes);
  // Good inputs. Fixtures are read from the runfiles.
  std::vector<std::string> (*seeds)();
  // An edit that knows the format, where edits of bytes seldom get far.
  void (*mutate)(std::string& bytes, test::Random& random) = nullptr;
};

extern const Target kConvolution, kLabels, kNpy, kNpz, kObserver, kOnnx,
    kOperators, kProfile, kShape, kWorkload;

inline constexpr const Target* kTargets[] = {
    &kConvolution, &kLabels,    &kNpy,     &kNpz,   &kObserver,
    &kOnnx,        &kOperators, &kProfile, &kShape, &kWorkload};

// Where sizes and counts tend to overflow.
inline constexpr int64_t kEdges[] = {0,
                                     -1,
                                     -2,
                                     255,
                                     65536,
                                     1 << 30,
                                     (int64_t{1} << 31) - 1,
                                     int64_t{1} << 31,
                                     int64_t{1} << 32,
                                     int64_t{1} << 48,
                                     int64_t{1} << 54,
                                     int64_t{1} << 62,
                                     std::numeric_limits<int64_t>::max(),
                                     std::numeric_limits<int64_t>::min()};

inline std::string_view BytesOf(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.view().raw_data()),
          static_cast<size_t>(tensor.shape().ByteSize(tensor.dtype()).value())};
}

template <typename... Parts>
absl::Status Broken(const Parts&... parts) {
  return absl::InternalError(absl::StrCat(parts...));
}

// A refusal must blame the input, and say why.
inline Verdict Refused(const absl::Status& status) {
  if (status.ok() || absl::IsInternal(status) || absl::IsUnknown(status) ||
      status.message().empty()) {
    return Broken("a refusal has the status ", status.ToString());
  }
  return Outcome::kRefused;
}

}  // namespace strider::fuzz

#endif  // STRIDER_TESTS_FUZZ_TARGET_H_
