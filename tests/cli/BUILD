load("@rules_shell//shell:sh_test.bzl", "sh_test")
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
    name = "commands_test",
    srcs = [
        "command_test.h",
        "model_commands_test.cc",
        "model_commands_test.h",
        "names_test.cc",
        "observe_test.cc",
        "onnx_files_test.cc",
        "profile_test.cc",
        "quantize_test.cc",
        "run_test.cc",
    ],
    # tools/make_cli_fixtures.py writes the ONNX files.
    data = [
        "//cli:strider",
        "//tests/model:fixtures",
        "//tests/model:quantized",
        "//tests/model/samples:fixtures",
        "//tests/npy:fixtures",
    ] + glob(["data/*"]),
    shard_count = 2,
    tags = ["protobuf"],
    deps = [
        "//core",
        "//core:npy",
        "//core/io:npz",
        "//model",
        "//profiler:scope",
        "//tests/model:onnx_schema",
        "//tests/support:status_matchers",
        "@nlohmann_json//:json",
    ],
)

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
