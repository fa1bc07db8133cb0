load("//bazel:defs.bzl", "strider_library")

package(default_visibility = [
    "//model:__subpackages__",
    "//tests:__subpackages__",
])

strider_library(
    name = "graph",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//core",
        "//core:errors",
        "//core:status_macros",
        "//model:headers",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/types:span",
    ],
)
