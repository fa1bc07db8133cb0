load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "passes",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//cli:__subpackages__",
        "//model:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core",
        "//model/program",
    ],
)
