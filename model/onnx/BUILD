load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "onnx",
    hdrs = ["onnx.h"],
    visibility = ["//visibility:public"],
    deps = ["//model"],
)
