load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "quantization",
    srcs = [
        "json.cc",
        "tables.cc",
    ],
    hdrs = ["report.h"],
    visibility = [
        "//cli:__subpackages__",
        "//python:__pkg__",
    ],
    deps = [
        "//model/quantize:report",
        "//report:table",
        "//report:units",
        "//report/profile",
        "@nlohmann_json//:json",
    ],
)
