load("@rules_shell//shell:sh_binary.bzl", "sh_binary")
load("//bazel:defs.bzl", "strider_binary")

exports_files(
    ["python.sh"],
    visibility = ["//tests/python:__pkg__"],
)

strider_binary(
    name = "strider/_native.so",
    srcs = glob([
        "native/*.cc",
        "native/*.h",
    ]),
    additional_linker_inputs = ["native/exports.lds"],
    # It is glue, and compiles in half the time.
    copts = [
        "-O1",
        "-fvisibility=hidden",
    ],
    linkopts = ["-Wl,--version-script=$(location native/exports.lds)"],
    linkshared = True,
    deps = [
        "//cli:version",
        "//core",
        "//core:cpu",
        "//core:transfer",
        "//core/io:atomic_file",
        "//measure:roofs",
        "//measure:timing",
        "//model",
        "//model:session",
        "//model/onnx",
        "//model/onnx:reader",
        "//model/onnx:save",
        "//model/quantize",
        "//model/zoo",
        "//observers",
        "//observers:catalog",
        "//observers:state_json",
        "//ops",
        "//profiler",
        "//quant",
        "//report/html",
        "//report/profile",
        "//report/quantization",
        "@nanobind",
    ],
)

filegroup(
    name = "package",
    srcs = glob(["strider/*.py"]) + [
        ":strider/_native.so",
        "@python_environment//:python",
    ],
    visibility = ["//tests/python:__pkg__"],
)

# ./bazelw run //python -- script.py
sh_binary(
    name = "python",
    srcs = ["python.sh"],
    data = [":package"],
)
