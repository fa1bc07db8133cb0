load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "operators",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//model:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core",
        "//model/cpu",
        "//model/graph",
        "//model/program",
        "//ops",
        "//ops:conv_options",
        "//ops/nn",
        "//ops/nn:functions",
    ],
)
