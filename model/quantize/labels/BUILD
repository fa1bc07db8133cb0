load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "labels",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//core/io:csv",
        "//model/graph",
        "//model/quantize/pixels",
    ],
    visibility = [
        "//cli:__pkg__",
        "//model/quantize:__pkg__",
        "//tests/fuzz:__pkg__",
    ],
)
