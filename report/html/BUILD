load("//bazel:defs.bzl", "strider_library")
load("//bazel:embed.bzl", "embed_text")

strider_library(
    name = "html",
    srcs = [
        "page.cc",
        "roofline.cc",
    ],
    hdrs = [
        "page.h",
        "roofline.h",
    ],
    implementation_deps = [
        ":assets",
        "//core/text",
        "//ops/cpu/fast_conv:schemes",
        "@nlohmann_json//:json",
    ],
    visibility = [
        "//cli:__subpackages__",
        "//python:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//measure:roofs",
        "//model",
        "//model/quantize:report",
        "//report/profile",
    ],
)

strider_library(
    name = "assets",
    hdrs = ["assets.inc"],
)

# The scripts share one scope, and only declare things until the page has loaded.
embed_text(
    name = "embed",
    srcs = glob(["page/*"]),
    out = "assets.inc",
)
