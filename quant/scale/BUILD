load("//bazel:defs.bzl", "strider_library")

package(default_visibility = ["//:internal"])

strider_library(
    name = "scale",
    srcs = ["scale_rule.cc"],
    hdrs = ["scale_rule.h"],
    deps = [
        "//core:errors",
        "//core:tensor",
        "//quant:qparams",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
