#ifndef STRIDER_CLI_OBSERVE_FLAGS_H_
#define STRIDER_CLI_OBSERVE_FLAGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace strider::cli {

// As typed. What was left out comes from a loaded state, or else is the
// default.
struct ObserveFlags {
  std::vector<std::string> files;
  std::vector<std::string> load;
  std::optional<std::string> save;
  std::optional<std::string> observer;
  std::optional<std::string> dtype;
  std::optional<std::string> qscheme;
  std::optional<bool> reduce_range;
  std::optional<int32_t> quant_min;
  std::optional<int32_t> quant_max;
  std::optional<float> eps;
  std::optional<float> averaging_constant;
  std::optional<int> ch_axis;
  std::optional<int> bins;
  std::optional<double> percentile;
  std::string format = "table";
  int threads = 0;
};

}  // namespace strider::cli

#endif  // STRIDER_CLI_OBSERVE_FLAGS_H_
