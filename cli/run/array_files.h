// The files that hold a model's inputs or outputs: one .npy file for each, or
// one .npz file for all.

#ifndef STRIDER_CLI_RUN_ARRAY_FILES_H_
#define STRIDER_CLI_RUN_ARRAY_FILES_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/tensor.h"
#include "strider/model/model.h"

namespace strider::cli {

// A flag with its files, and the names of the tensors that they are for.
struct ArrayFiles {
  bool is_npz() const;
  // Whether there is a file for each tensor, or one .npz.
  absl::Status CheckCount() const;

  // In the order of the names. A .npz file has its arrays by name or, as
  // numpy.savez writes those without one, by position. It may leave some out.
  absl::StatusOr<std::vector<std::optional<Tensor>>> Read() const;

  const char* flag;  // Such as "--input".
  const char* role;  // "input" or "output".
  std::vector<std::string> paths;
  std::vector<std::string> names;
};

// In the types that the model's file declares.
absl::Status WriteOutputs(const ArrayFiles& files, const model::Model& model,
                          const std::vector<Tensor>& outputs);

}  // namespace strider::cli

#endif  // STRIDER_CLI_RUN_ARRAY_FILES_H_
