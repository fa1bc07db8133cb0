// Serves a model: to many threads at once, and at any shape that it allows.
//
//   absl::StatusOr<Session> session = Session::FromFile("resnet50.onnx");
//   absl::StatusOr<std::vector<Tensor>> outputs = session->Run({image});
//
// The first run at a shape plans it. The weights are packed once, for all
// shapes and threads. A result's bits depend neither on the threads nor on what
// ran before. docs/serving.md has a server's loop, and the limits.

#ifndef STRIDER_MODEL_SESSION_H_
#define STRIDER_MODEL_SESSION_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/tensor.h"
#include "strider/model/model.h"
#include "strider/ops/conv_options.h"

namespace strider::model {

struct SessionOptions {
  // The most that work on one run, its caller included. 0 means the CPUs that
  // the process may use. All callers share the other `threads - 1`.
  int threads = 0;
  Precision precision = Precision::kFloat32;  // As in ExecutorOptions.
  // How many shapes' plans are kept: those that were used last.
  int max_plans = 64;
  // If false, a run packs each layer's weights as it reaches them, in whatever
  // way is quickest in all, and frees them. That suits a single run: it starts
  // sooner and takes less memory. The last bits of floats may differ.
  bool prepack = true;
};

// An input or an output, as the model declares it.
struct TensorInfo {
  struct Axis {
    std::optional<int64_t> size;  // Absent if the model leaves it open.
    std::string name;             // Axes that share one have the same size.
  };

  std::string name;
  DType dtype = DType::kFloat32;
  std::optional<std::vector<Axis>> axes;  // Absent if the rank is open too.
  bool is_float16 = false;  // In the file. Run() has float32 in its place.
};

struct NamedInput {
  std::string_view name;
  ConstTensorView tensor;
};

// On the CPU. Copies share everything, and every method is thread-safe.
class Session {
 public:
  // Asked on the calling thread before each layer. If it returns true, the run
  // ends as Cancelled.
  using Cancelled = std::function<bool()>;

  // These keep the ONNX model in memory, with any files that hold its weights.
  // So those may then be changed or removed, and `bytes` freed. If the model
  // has operators that Strider lacks, the error names them all.
  static absl::StatusOr<Session> FromFile(const std::string& path,
                                          const SessionOptions& options = {});
  static absl::StatusOr<Session> FromBytes(std::string_view bytes,
                                           const SessionOptions& options = {});

  // For any other model. One from LoadOnnx() still needs its files.
  static absl::StatusOr<Session> Create(const Model& model,
                                        const SessionOptions& options = {});

  const Model& model() const;
  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  const std::map<std::string, std::string>& metadata() const;

  // Each input may have either layout. The outputs are contiguous, and in the
  // order of outputs().
  absl::StatusOr<std::vector<Tensor>> Run(
      absl::Span<const ConstTensorView> inputs,
      const Cancelled& cancelled = {}) const;
  absl::StatusOr<std::vector<Tensor>> Run(
      absl::Span<const NamedInput> inputs,
      const Cancelled& cancelled = {}) const;

  // Fills the caller's outputs, such as those that Run() gave for these shapes.
  // None may overlap an input or another output. For shapes that have a plan,
  // this allocates nothing, unless sizes depend on the data or more threads are
  // running than ever before.
  absl::Status RunInto(absl::Span<const ConstTensorView> inputs,
                       absl::Span<const TensorView> outputs,
                       const Cancelled& cancelled = {}) const;

 private:
  class State;
  explicit Session(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_SESSION_H_
