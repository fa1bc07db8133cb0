load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "cpu",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//cli:__pkg__",
        "//model:__subpackages__",
    ],
    deps = [
        "//core",
        "//core:cpu",
        "//core:transpose",
        "//model/program",
        "//ops",
        "//ops:conv_access",
        "//ops/cpu:planning",
        "//ops/nn",
        "//ops/nn/cpu",
        "//quant",
        "//quant/nn",
    ],
)
