load("//bazel:defs.bzl", "strider_test")

# Written by tools/make_sample_fixtures.py.
filegroup(
    name = "fixtures",
    srcs = glob(["data/*"]),
    visibility = ["//tests:__subpackages__"],
)

strider_test(
    name = "sample_files_test",
    srcs = [
        "arrays_test.cc",
        "images_test.cc",
        "labels_test.cc",
        "sample_files_test.h",
    ],
    data = [
        ":fixtures",
        "//tests/npy:fixtures",
    ],
    tags = ["images"],
    deps = [
        "//core:npy",
        "//core/io:npz",
        "//model/graph",
        "//model/quantize:sample_files",
        "//tests/support:status_matchers",
    ],
)
