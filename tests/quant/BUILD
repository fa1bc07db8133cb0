load("//bazel:defs.bzl", "strider_test")

strider_test(
    name = "quant_test",
    srcs = [
        "nn_test.cc",
        "pytorch_golden_test.cc",
        "quantize_test.cc",
    ],
    data = glob(["golden/**"]),
    tags = ["threads"],
    deps = [
        "//core:npy",
        "//quant",
        "//quant/nn",
        "//tests/support:conv_cases",
        "//tests/support:guarded_tensor",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "quantized_conv2d_test",
    srcs = [
        "quantized_conv2d_test.cc",
        "quantized_convolution_test.cc",
    ],
    deps = [
        "//quant",
        "//tests/support:guarded_tensor",
        "//tests/support:heap_counter",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "quantized_conv2d_random_test",
    shard_count = 4,
    tags = ["threads"],
    deps = [
        "//ops/cpu:planning",
        "//ops/cpu/fast_conv:schemes",
        "//quant",
        "//reference",
        "//tests/support:conv_cases",
        "//tests/support:conv_fixture",
        "//tests/support:guarded_tensor",
        "//tests/support:status_matchers",
    ],
)
