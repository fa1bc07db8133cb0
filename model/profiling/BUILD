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
        "//model/cpu",
    ],
    deps = [
        "//core",
        "//measure:roofs",
        "//model/analysis",
        "//model/graph",
        "//model/operators",
        "//model/runtime",
    ],
)
