load("//bazel:defs.bzl", "strider_test")

strider_test(
    name = "conv2d_test",
    srcs = [
        "conv2d_test.cc",
        "convolution_test.cc",
        "crop_test.cc",
        "precision_test.cc",
    ],
    deps = [
        "//ops",
        "//ops:convolution_geometry",
        "//ops:sub_convolutions",
        "//ops/cpu:cropped_conv",
        "//reference",
        "//tests/support:conv_cases",
        "//tests/support:guarded_tensor",
        "//tests/support:heap_counter",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "conv2d_random_test",
    shard_count = 4,
    tags = ["threads"],
    deps = [
        "//ops",
        "//ops/cpu/fast_conv:schemes",
        "//reference",
        "//tests/support:conv_cases",
        "//tests/support:conv_fixture",
        "//tests/support:guarded_tensor",
        "//tests/support:status_matchers",
    ],
)
