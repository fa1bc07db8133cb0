load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel:defs.bzl", "strider_library")

package(default_visibility = ["//tests:__subpackages__"])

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
        "file_limits.cc",
        "model_file.cc",
        "node_order.cc",
        "scopes.cc",
        "tensors.cc",
    ],
    hdrs = [
        "file_limits.h",
        "model_file.h",
        "node_order.h",
        "schema.h",
        "scopes.h",
        "tensors.h",
    ],
    deps = [
        ":schema",
        "//core:status_macros",
        "//model/graph",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@protobuf//:protobuf_lite",
    ],
)

# Debian ships the compiled schema only as a shared library, which would tie the program to it.
genrule(
    name = "compile_schema",
    srcs = ["@onnx//:onnx.proto"],
    outs = [
        "schema.proto",
        "schema.pb.cc",
        "schema.pb.h",
    ],
    cmd = """
        command -v protoc >/dev/null || { echo 'Install the Debian package protobuf-compiler.' >&2; exit 1; }
        sed 's/^package onnx;/package strider_onnx;/' $< >$(RULEDIR)/schema.proto
        protoc --proto_path=$(RULEDIR) --cpp_out=lite:$(RULEDIR) schema.proto
        # Generated code is exempt from warnings and lint.
        sed -i '1i #pragma GCC system_header' $(RULEDIR)/schema.pb.h
    """,
)

cc_library(
    name = "schema",
    srcs = ["schema.pb.cc"],
    hdrs = ["schema.pb.h"],
    copts = ["-O1"],
    deps = ["@protobuf//:protobuf_lite"],
)
