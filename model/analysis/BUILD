load("//bazel:defs.bzl", "strider_library")

package(default_visibility = [
    "//cli:__subpackages__",
    "//model:__subpackages__",
    "//tests:__subpackages__",
])

strider_library(
    name = "analysis",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//core:status_macros",
        "//model/cpu",
        "//model/graph",
        "//model/operators",
        "//model/program",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/types:span",
    ],
)
