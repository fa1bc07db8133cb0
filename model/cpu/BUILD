load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "cpu",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//model:__subpackages__"],
    deps = [
        "//core",
        "//core:cpu",
        "//core:transpose",
        "//model/program",
        "//ops",
        "//ops/cpu:planning",
        "//ops/nn",
        "//ops/nn/cpu",
        "//quant",
        "//quant/nn",
    ],
)
