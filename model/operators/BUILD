load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "operators",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//model:__subpackages__",
        "//tests/fuzz:__pkg__",
    ],
    deps = [
        "//core",
        "//model/graph",
        "//model/program",
        "//ops:conv_options",
        "//ops/nn",
        "//ops/nn:functions",
    ],
)
