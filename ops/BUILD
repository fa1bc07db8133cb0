load("//bazel:defs.bzl", "strider_library")

package(default_visibility = ["//:internal"])

strider_library(
    name = "conv_options",
    hdrs = ["conv_options.h"],
)
