load("//bazel:defs.bzl", "strider_library")

package(default_visibility = [
    "//model:__subpackages__",
    "//tests:__subpackages__",
])

strider_library(
    name = "profiling",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//core:transfer",
        "//measure:timing",
    ],
    deps = [
        "//core",
        "//core:status_macros",
        "//measure:roofs",
        "//model/analysis",
        "//model/graph",
        "//model/operators",
        "//model/runtime",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status:statusor",
    ],
)
