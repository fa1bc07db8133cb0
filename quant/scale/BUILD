load("//bazel:defs.bzl", "strider_library")

package(default_visibility = ["//:internal"])

strider_library(
    name = "scale",
    srcs = ["scale_rule.cc"],
    hdrs = ["scale_rule.h"],
    deps = [
        "//core:tensor",
        "//quant:qparams",
    ],
)
