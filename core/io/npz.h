// Reads NumPy's .npz files, as numpy.savez and savez_compressed write them.
// Types are as in npy.h.
//
//   absl::StatusOr<NpzArray> ids = NpzArray::Open("samples.npz", "ids");
//   absl::StatusOr<Tensor> third = ids->ReadRow(2);

#ifndef STRIDER_CORE_IO_NPZ_H_
#define STRIDER_CORE_IO_NPZ_H_

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/io/npy_header.h"
#include "strider/core/tensor.h"

namespace strider::internal {

// The names of its arrays, in the order of the file.
absl::StatusOr<std::vector<std::string>> ReadNpzNames(const std::string& path);

// One array of a file, which it keeps open. For one thread at a time.
class NpzArray {
 public:
  static absl::StatusOr<NpzArray> Open(const std::string& path,
                                       const std::string& name);

  DType dtype() const { return header_.type.dtype; }
  const Shape& shape() const { return header_.shape; }

  absl::StatusOr<Tensor> Read();

  // array[row:row + 1]. A compressed array is inflated up to there, so rows are
  // quickest in rising order. One in Fortran order has to be read whole.
  absl::StatusOr<Tensor> ReadRow(int64_t row);

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  // Leaves `file_` at the first row. Only a pass through all the data can
  // check them, so with `may_seek` those that are not compressed go unchecked.
  absl::Status Rewind(bool may_seek);
  absl::Status Skip(int64_t bytes);
  absl::StatusOr<Tensor> ReadRowInOrder(int64_t row);
  // Names the array in an error, after which `file_` is of no more use.
  absl::Status Explain(const absl::Status& status);

  std::string path_;
  std::string name_;
  npy::Header header_ = {};
  std::unique_ptr<std::FILE, Close> file_;
  bool seekable_ = false;
  int64_t next_row_ = 0;
};

}  // namespace strider::internal

#endif  // STRIDER_CORE_IO_NPZ_H_
