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
        "//ops/cpu/bilinear:schemes",
        "//report:terminal_text",
        "@abseil-cpp//absl/strings",
        "@nlohmann_json//:json",
    ],
    visibility = [
        "//cli:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core/roofs",
        "//model",
        "//model/quantize:report",
        "//report/profile",
    ],
)

strider_library(
    name = "assets",
    hdrs = ["assets.inc"],
)

# The scripts share one scope, and run in this order.
embed_text(
    name = "embed",
    srcs = [
        "page/chart.js",
        "page/elements.js",
        "page/main.js",
        "page/memory.js",
        "page/profile.js",
        "page/quantization.js",
        "page/roofline.js",
        "page/style.css",
        "page/table.js",
        "page/units.js",
    ],
    out = "assets.inc",
)
