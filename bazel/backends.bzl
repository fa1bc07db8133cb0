"""What a table of backends needs to know about the build."""

# local_defines for a source file that has one row for each linked backend.
BACKEND_DEFINES = select({
    Label("//bazel:with_xnnpack"): ["STRIDER_LINKS_XNNPACK=1"],
    "//conditions:default": ["STRIDER_LINKS_XNNPACK=0"],
}) + select({
    Label("//bazel:with_cuda"): ["STRIDER_LINKS_CUDA=1"],
    "//conditions:default": ["STRIDER_LINKS_CUDA=0"],
})

# target_compatible_with for a target that only --config=xnnpack builds.
NEEDS_XNNPACK = select({
    Label("//bazel:with_xnnpack"): [],
    "//conditions:default": [Label("@platforms//:incompatible")],
})

# The same for --config=cuda.
NEEDS_CUDA = select({
    Label("//bazel:with_cuda"): [],
    "//conditions:default": [Label("@platforms//:incompatible")],
})
