load("//bazel:defs.bzl", "strider_library")

package(default_visibility = [
    "//benchmarks:__pkg__",
    "//model:__subpackages__",
    "//python:__subpackages__",
    "//tests:__subpackages__",
])

strider_library(
    name = "graph",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//core",
        "//model:headers",
        "//quant:qparams",
    ],
)
