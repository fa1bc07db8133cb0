load("//bazel:defs.bzl", "strider_library")

package(default_visibility = ["//:internal"])

strider_library(
    name = "qparams",
    hdrs = ["qparams.h"],
)
