// The samples in a .npy or .npz file.

#ifndef STRIDER_MODEL_QUANTIZE_ARRAYS_H_
#define STRIDER_MODEL_QUANTIZE_ARRAYS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/io/npz.h"
#include "strider/core/tensor.h"
#include "strider/model/graph/graph.h"

namespace strider::model {

// Both go by the name.
bool IsNpy(const std::string& path);
bool IsNpz(const std::string& path);

// For one thread at a time.
class ArrayFile {
 public:
  // Reads only headers, and checks that the graph takes what they describe.
  static absl::StatusOr<ArrayFile> Open(const std::string& path,
                                        const Graph& graph);

  int64_t count() const { return count_; }

  // A tensor for each input. A .npz file then stays open, so that a compressed
  // one need not be inflated from its start for each sample.
  absl::StatusOr<std::vector<Tensor>> Read(int64_t index);
  void Close() { open_.clear(); }

 private:
  // Where the tensors of one input come from.
  struct Source {
    std::string name;  // In a .npz file.
    Shape stored;
    Shape sample;
    bool by_row = false;  // Or else every sample has the whole array.
  };

  absl::Status FindSources(const Graph& graph);
  absl::Status Divide(const Graph& graph);
  absl::Status CheckShapes(const Graph& graph) const;
  absl::StatusOr<Tensor> ReadStored(size_t input, int64_t index);

  std::string path_;
  std::vector<Source> sources_;
  int64_t count_ = 1;
  std::vector<internal::NpzArray> open_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_ARRAYS_H_
