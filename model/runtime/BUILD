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
        "//core:transfer",
        "//measure:timing",
        "//model/cuda",
    ],
    deps = [
        "//core",
        "//core:tensor",
        "//model/analysis",
        "//model/cpu",
        "//model/graph",
        "//model/passes",
        "//model/program",
        "//ops/nn",
        "//profiler:scope",
    ],
)
