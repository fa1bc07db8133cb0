load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "quantization",
    srcs = [
        "json.cc",
        "tables.cc",
    ],
    hdrs = ["report.h"],
    visibility = ["//cli:__subpackages__"],
    deps = [
        "//model/quantize:report",
        "//report:table",
        "//report:units",
        "//report/profile",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
        "@nlohmann_json//:json",
    ],
)
