load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "report",
    hdrs = ["report.h"],
    visibility = [
        "//cli:__subpackages__",
        "//report:__subpackages__",
        "//tests:__subpackages__",
    ],
)
