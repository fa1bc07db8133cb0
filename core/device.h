// Where a tensor's memory is.

#ifndef STRIDER_CORE_DEVICE_H_
#define STRIDER_CORE_DEVICE_H_

#include <string>

namespace strider {

struct Device {
  static constexpr Device Cpu() { return {}; }
  // By CUDA's number for it.
  static constexpr Device Gpu(int index) { return {index}; }

  constexpr bool is_gpu() const { return gpu >= 0; }
  // As PyTorch writes it: "cpu" or "cuda:0".
  std::string ToString() const {
    return is_gpu() ? "cuda:" + std::to_string(gpu) : "cpu";
  }

  friend bool operator==(const Device&, const Device&) = default;

  int gpu = -1;
};

}  // namespace strider

#endif  // STRIDER_CORE_DEVICE_H_
