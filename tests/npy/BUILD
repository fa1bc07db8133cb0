load("//bazel:defs.bzl", "strider_test")

# Written by tools/make_npy_fixtures.py.
filegroup(
    name = "fixtures",
    srcs = glob(["data/*"]),
    visibility = ["//tests:__subpackages__"],
)

strider_test(
    name = "npy_test",
    size = "small",
    data = [":fixtures"],
    deps = [
        "//core:npy",
        "//core/io:float16",
        "//core/io:npy",
        "//tests/support:status_matchers",
    ],
)
