load("//bazel:defs.bzl", "strider_library", "strider_test")

strider_library(
    name = "command_test",
    testonly = True,
    hdrs = ["command_test.h"],
    visibility = ["//tests/cuda:__pkg__"],
    deps = [
        "//core:npy",
        "//tests/support:status_matchers",
    ],
)

exports_files(
    ["data/profile_v1.json"],
    visibility = ["//tests:__subpackages__"],
)

strider_test(
    name = "observe_test",
    size = "small",
    srcs = [
        "command_test.h",
        "observe_test.cc",
    ],
    data = [
        "//cli:strider",
        "//tests/npy:fixtures",
    ],
    tags = ["protobuf"],
    deps = [
        "//core:npy",
        "//tests/support:status_matchers",
        "@nlohmann_json//:json",
    ],
)

strider_test(
    name = "model_commands_test",
    srcs = [
        "command_test.h",
        "model_commands_test.cc",
        "model_commands_test.h",
        "profile_test.cc",
    ],
    # tools/make_cli_fixtures.py writes the ONNX files.
    data = [
        "//cli:strider",
        "//tests/model:fixtures",
    ] + glob(["data/*"]),
    tags = ["protobuf"],
    deps = [
        "//core",
        "//core:npy",
        "//profiler:scope",
        "//tests/support:status_matchers",
        "@nlohmann_json//:json",
    ],
)

strider_test(
    name = "names_test",
    size = "small",
    srcs = [
        "command_test.h",
        "names_test.cc",
    ],
    data = ["//cli:strider"],
    tags = ["protobuf"],
    deps = [
        "//core:npy",
        "//profiler:scope",
        "//tests/support:status_matchers",
        "@abseil-cpp//absl/strings",
        "@nlohmann_json//:json",
    ],
)

# buildifier: disable=native-sh-test
sh_test(
    name = "exhaustion_test",
    srcs = ["exhaustion_test.sh"],
    args = select({
        "//profiler:tracing_compiled_out": ["--no-tracing"],
        "//conditions:default": [],
    }),
    data = [
        "data/profile_v1.json",
        "//benchmarks:conv",
        "//cli:strider",
        "//tests/model:quantized",
    ],
    tags = ["protobuf"],
)

strider_test(
    name = "quantize_test",
    srcs = [
        "command_test.h",
        "quantize_test.cc",
    ],
    data = [
        "data/quantization_v1.json",
        "//cli:strider",
        "//tests/model:quantized",
        "//tests/npy:fixtures",
    ],
    tags = ["protobuf"],
    deps = [
        "//core:npy",
        "//model",
        "//model/quantize:sample_files",
        "//tests/support:status_matchers",
        "@nlohmann_json//:json",
        "@stb",
    ],
)
