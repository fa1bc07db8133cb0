// The operators that a file's nodes name: those of opsets, and the functions
// that the file itself defines.

#ifndef STRIDER_MODEL_ONNX_FUNCTIONS_H_
#define STRIDER_MODEL_ONNX_FUNCTIONS_H_

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "strider/model/onnx/wire.h"

namespace strider::model {

inline bool IsStandard(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

// As Node::op has it: after its domain and a dot, unless that is the standard.
std::string OperatorOf(const wire::Message& node);

// The version of the standard operators among the `imports` of a model or a
// function, or `otherwise`.
absl::StatusOr<int> StandardOpset(const wire::Message& importer,
                                  wire::Tag imports, int otherwise);

// Points into the file.
class Functions {
 public:
  explicit Functions(const wire::Message& model);

  // The encoded function that the node calls. Empty if it calls none.
  std::string_view CalledBy(const wire::Message& node) const;

  // The bytes of functions that inlining them in `graph` would copy, found in
  // time linear in the file. Refuses recursion, and too many or too deep calls.
  absl::StatusOr<int64_t> InlinedBytes(const wire::Message& graph) const;

 private:
  // By domain, name and overload.
  std::map<std::array<std::string_view, 3>, std::string_view> functions_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_FUNCTIONS_H_
