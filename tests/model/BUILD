load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//bazel:defs.bzl", "strider_binary", "strider_library", "strider_test")

package(default_testonly = True)

filegroup(
    name = "fixtures",
    srcs = glob(["data/*"]),
    visibility = ["//tests:__subpackages__"],
)

filegroup(
    name = "quantized",
    srcs = glob(["quantized/*"]),
    visibility = ["//tests:__subpackages__"],
)

strider_library(
    name = "onnx_schema",
    hdrs = ["onnx_schema.h"],
    tags = ["protobuf"],
    visibility = ["//tests:__subpackages__"],
    deps = ["@onnx_schema"],
)

strider_library(
    name = "graph_writer",
    hdrs = ["graph_writer.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//model/program"],
)

strider_test(
    name = "model_test",
    srcs = [
        "executor_test.cc",
        "fusion_test.cc",
        "operators_test.cc",
        "passes_test.cc",
        "profile_test.cc",
        "qdq_test.cc",
        "quantize_accuracy_test.cc",
        "quantize_test.cc",
        "staged_test.cc",
    ],
    deps = [
        ":graph_writer",
        "//model",
        "//model/analysis",
        "//model/graph",
        "//model/passes",
        "//model/profiling",
        "//model/program",
        "//model/quantize",
        "//model/runtime",
        "//profiler",
        "//reference",
        "//tests/support:conv_cases",
        "//tests/support:heap_counter",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "session_test",
    data = [":fixtures"],
    tags = ["threads"],
    deps = [
        ":graph_writer",
        "//core:npy",
        "//model:session",
        "//model/graph",
        "//reference",
        "//tests/support:conv_cases",
        "//tests/support:heap_counter",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "onnx_test",
    srcs = [
        "conformance_test.cc",
        "exported_test.cc",
        "onnx_test.cc",
        "save_test.cc",
    ],
    data = [
        "conformance_disputed.txt",
        "conformance_exceptions.txt",
        "conformance_right.txt",
        ":fixtures",
        ":quantized",
        "@onnx_testdata//:node",
        "@onnx_testdata//:pytorch-converted",
        "@onnx_testdata//:pytorch-operator",
        "@onnx_testdata//:simple",
    ],
    tags = ["protobuf"],
    deps = [
        ":onnx_schema",
        "//core:npy",
        "//core/io:float16",
        "//model",
        "//model/graph",
        "//model/onnx",
        "//model/onnx:save",
        "//model/operators",
        "//model/quantize",
        "//tests/support:heap_counter",
        "//tests/support:status_matchers",
    ],
)

strider_binary(
    name = "libshared_library.so",
    srcs = ["shared_library.cc"],
    linkshared = True,
    tags = ["protobuf"],
    deps = [
        "//model",
        "//model/onnx",
    ],
)

strider_binary(
    name = "protobuf_host",
    srcs = [
        "protobuf_host.cc",
        ":libshared_library.so",
    ],
    tags = ["protobuf"],
    deps = [":onnx_schema"],
)

sh_test(
    name = "shared_library_test",
    srcs = ["shared_library_test.sh"],
    data = [
        ":libshared_library.so",
        ":protobuf_host",
    ],
    tags = ["protobuf"],
)
