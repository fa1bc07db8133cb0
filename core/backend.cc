#include "strider/core/backend.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "strider/core/all_backends.h"
#include "strider/core/errors.h"

namespace strider {
namespace {

struct Row {
  Backend backend;
  const char* name;
  bool linked;
};

constexpr Row kBackends[] = {
    {Backend::kNative, "native", true},
    {Backend::kXnnpack, "xnnpack", STRIDER_LINKS_XNNPACK},
    {Backend::kCuda, "cuda", STRIDER_LINKS_CUDA},
};

}  // namespace

const char* BackendName(Backend backend) {
  for (const Row& row : kBackends) {
    if (row.backend == backend) return row.name;
  }
  return "unknown";
}

absl::StatusOr<Backend> LinkedBackendNamed(std::string_view name) {
  for (const Row& row : kBackends) {
    if (row.name != name) continue;
    if (row.linked) return row.backend;
    return absl::FailedPreconditionError(absl::StrCat(
        "backend ", row.name, " is not linked: build with --config=", row.name,
        " (from another project, --@strider//bazel:", row.name, ")"));
  }
  return Invalid("backend is '", std::string(name),
                 "' but must be native, xnnpack or cuda");
}

std::vector<Backend> AllBackends() {
  std::vector<Backend> all;
  for (const Row& row : kBackends) all.push_back(row.backend);
  return all;
}

std::vector<Backend> LinkedBackends() {
  std::vector<Backend> linked;
  for (const Row& row : kBackends) {
    if (row.linked) linked.push_back(row.backend);
  }
  return linked;
}

}  // namespace strider
