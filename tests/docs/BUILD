load("//bazel:defs.bzl", "strider_test")

genrule(
    name = "samples",
    srcs = [
        "extract_samples.awk",
        "samples_test.cc",
        "//:pages",
    ],
    outs = ["samples.inc"],
    cmd = "awk -f $(location extract_samples.awk) $(location samples_test.cc) " +
          "$(locations //:pages) >$@",
)

strider_test(
    name = "samples_test",
    srcs = [
        "samples.inc",
        "samples_test.cc",
        # The header alone needs no CUDA, so its sample compiles in every build.
        "//observers/cuda:gpu_observer.h",
    ],
    data = ["//tests/model:quantized"],
    tags = ["protobuf"],
    deps = [
        "//core",
        "//model",
        "//model:session",
        "//model/onnx",
        "//model/onnx:save",
        "//model/quantize",
        "//model/quantize:sample_files",
        "//observers",
        "//ops",
        "//ops/nn",
        "//profiler",
        "//quant",
        "//tests/support:status_matchers",
    ],
)
