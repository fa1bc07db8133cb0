load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "model",
    hdrs = glob(["*.h"]),
    visibility = ["//visibility:public"],
    deps = [
        "//core",
        "//ops/nn",
    ],
)
