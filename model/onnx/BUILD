load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "onnx",
    srcs = ["onnx.cc"],
    hdrs = ["onnx.h"],
    implementation_deps = [
        ":reader",
        "//model/graph",
    ],
    visibility = ["//visibility:public"],
    deps = ["//model"],
)

strider_library(
    name = "save",
    srcs = ["save.cc"],
    hdrs = ["save.h"],
    implementation_deps = [
        ":reader",
        "//core/io:atomic_file",
        "//model/graph",
        "//model/operators",
    ],
    visibility = ["//visibility:public"],
    deps = ["//model/quantize"],
)

strider_library(
    name = "reader",
    srcs = [
        "data_files.cc",
        "file_check.cc",
        "functions.cc",
        "import.cc",
        "model_file.cc",
        "scopes.cc",
        "summary.cc",
        "tensors.cc",
    ],
    hdrs = [
        "convert.h",
        "data_files.h",
        "functions.h",
        "import.h",
        "model_file.h",
        "schema.h",
        "summary.h",
    ],
    implementation_deps = [
        "//core/io:float16",
        "//model/operators",
    ],
    visibility = [
        "//benchmarks:__pkg__",
        "//cli:__subpackages__",
        "//model:__pkg__",
        "//python:__subpackages__",
    ],
    deps = [
        ":wire",
        "//model/graph",
    ],
)

strider_library(
    name = "wire",
    srcs = ["wire.cc"],
    hdrs = ["wire.h"],
    # protozero throws on damage, even in a project that has turned exceptions off.
    copts = ["-fexceptions"],
    implementation_deps = ["@protozero"],
)
