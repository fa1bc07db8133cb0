load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "onnx",
    srcs = ["onnx.cc"],
    hdrs = ["onnx.h"],
    implementation_deps = [
        ":reader",
        "//core:status_macros",
        "//model/graph",
        "@abseil-cpp//absl/container:flat_hash_map",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//model",
        "@abseil-cpp//absl/status:statusor",
    ],
)

strider_library(
    name = "data_files",
    srcs = ["data_files.cc"],
    hdrs = ["data_files.h"],
    implementation_deps = [":reader"],
    visibility = ["//cli:__subpackages__"],
)

strider_library(
    name = "save",
    srcs = ["save.cc"],
    hdrs = ["save.h"],
    implementation_deps = [
        ":reader",
        "//core:status_macros",
        "//core/io:atomic_file",
        "//model/graph",
        "//model/operators",
        "@abseil-cpp//absl/container:flat_hash_map",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//model/quantize",
        "@abseil-cpp//absl/status",
    ],
)

strider_library(
    name = "reader",
    srcs = [
        "file_check.cc",
        "model_file.cc",
        "node_order.cc",
        "scopes.cc",
        "tensors.cc",
    ],
    hdrs = [
        "file_check.h",
        "model_file.h",
        "node_order.h",
        "schema.h",
        "scopes.h",
        "tensors.h",
    ],
    deps = [
        ":wire",
        "//core:errors",
        "//core:status_macros",
        "//model/graph",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

strider_library(
    name = "wire",
    srcs = ["wire.cc"],
    hdrs = ["wire.h"],
    # protozero throws on damage, even in a project that has turned exceptions off.
    copts = ["-fexceptions"],
    implementation_deps = ["@protozero"],
    deps = [
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)
