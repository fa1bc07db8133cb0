load("//bazel:defs.bzl", "strider_library")

package(default_visibility = [
    "//model:__subpackages__",
    "//tests:__subpackages__",
])

strider_library(
    name = "runtime",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//core:cpu",
        "//core:transfer",
        "//model/cuda",
    ],
    deps = [
        "//core",
        "//core:arithmetic",
        "//core:status_macros",
        "//core:tensor",
        "//model/analysis",
        "//model/cpu",
        "//model/graph",
        "//model/passes",
        "//model/program",
        "//ops/nn",
        "//profiler:scope",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/types:span",
    ],
)
