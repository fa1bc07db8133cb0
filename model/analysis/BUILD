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
        "//model/graph",
        "//model/operators",
        "//model/program",
    ],
)
