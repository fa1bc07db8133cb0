// One operator as each linked backend implements it.

#ifndef STRIDER_OPS_BACKEND_SET_H_
#define STRIDER_OPS_BACKEND_SET_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/backend.h"
#include "strider/core/context.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::internal {

// The methods are those of Conv2d or QuantizedConv2d, and thread-safe likewise.
template <typename Input, typename RunArgs>
class BackendConv {
 public:
  virtual ~BackendConv() = default;

  virtual absl::Status Prepare(const Context& context,
                               const Shape& input) const = 0;
  virtual absl::StatusOr<std::string> KernelName(const Context& context,
                                                 const Input& input) const = 0;
  virtual absl::Status Run(Context& context, const RunArgs& run) const = 0;
};

template <typename Operator, typename Weights>
class BackendSet {
 public:
  struct Row {
    Backend backend;
    // The weights outlive the result. Every row is made for every operator, so
    // a backend other than native leaves its work and refusals for first use.
    absl::StatusOr<std::unique_ptr<Operator>> (*make)(const Weights&);
  };

  static absl::StatusOr<BackendSet> Create(absl::Span<const Row> table,
                                           const Weights& weights) {
    BackendSet set;
    for (const Row& row : table) {
      STRIDER_ASSIGN_OR_RETURN(std::unique_ptr<Operator> made,
                               row.make(weights));
      set.members_.emplace_back(row.backend, std::move(made));
    }
    return set;
  }

  absl::StatusOr<const Operator*> For(Backend wanted) const {
    for (const auto& [backend, member] : members_) {
      if (backend == wanted) return member.get();
    }
    return Unsupported("backend ", BackendName(wanted),
                       " does not have this operator");
  }

 private:
  std::vector<std::pair<Backend, std::unique_ptr<Operator>>> members_;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_BACKEND_SET_H_
