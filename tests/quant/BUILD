load("//bazel:defs.bzl", "strider_test")

strider_test(
    name = "quantize_test",
    deps = [
        "//quant",
        "//tests/support:conv_cases",
        "//tests/support:guarded_tensor",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "quantized_conv2d_test",
    deps = [
        "//quant",
        "//tests/support:guarded_tensor",
        "//tests/support:heap_counter",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "quantized_conv2d_random_test",
    deps = [
        "//ops/cpu/bilinear:schemes",
        "//quant",
        "//reference",
        "//tests/support:conv_cases",
        "//tests/support:conv_fixture",
        "//tests/support:guarded_tensor",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "pytorch_golden_test",
    data = glob(["golden/**"]),
    deps = [
        "//core:npy",
        "//quant",
        "//tests/support:guarded_tensor",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "nn_test",
    deps = [
        "//quant",
        "//quant/nn",
        "//tests/support:conv_cases",
        "//tests/support:guarded_tensor",
        "//tests/support:status_matchers",
    ],
)
