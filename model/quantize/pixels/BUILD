load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "pixels",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "@libjpeg_turbo//:jpeg",
        "@libpng",
        "@libtiff//:tiff",
        "@libwebp",
        "@stb",
    ],
    visibility = [
        "//cli:__pkg__",
        "//model/quantize:__subpackages__",
    ],
    deps = ["//core"],
)
