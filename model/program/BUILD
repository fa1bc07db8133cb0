load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "program",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//cli:__subpackages__",
        "//model:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//model/graph",
        "//ops:conv_options",
        "//ops:extras",
        "//ops/nn",
        "//ops/nn:functions",
        "//quant",
        "//quant/nn",
    ],
)
