load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "text",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:internal"],
)
