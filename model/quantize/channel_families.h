// Finds the tensors whose channels have to share their factors.

#ifndef STRIDER_MODEL_QUANTIZE_CHANNEL_FAMILIES_H_
#define STRIDER_MODEL_QUANTIZE_CHANNEL_FAMILIES_H_

#include <cstdint>
#include <vector>

#include "strider/model/quantize/channels.h"
#include "strider/model/quantize/choices.h"

namespace strider::model {

// Tensors that pools, sums, concats and the like join. Their channels are
// numbered from 0, and those that are joined have one number.
struct Family {
  struct Member {
    ValueId value;
    std::vector<int64_t> numbers;       // By channel.
    std::vector<const Unit*> products;  // That multiply it.
    bool has_other_readers = false;     // That need its own values.
    Activation clamp;  // That is applied to it with the factors on.
  };

  int64_t channels = 0;
  std::vector<Member> members;
  bool costs_time = false;  // Whether factors would take passes of their own.
};

// Only those that may have factors.
std::vector<Family> FindFamilies(const Network& network, const Choices& choices,
                                 const std::vector<TensorSummary>& summaries);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_CHANNEL_FAMILIES_H_
