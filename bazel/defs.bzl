"""C++ rules with Strider's flags on the target, because embedders do not read our .bazelrc."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

_COPTS = [
    "-Wall",
    "-Wextra",
    # Designated initializers leave options at their defaults on purpose.
    "-Wno-missing-field-initializers",
    # gcc 12 takes the move of a short Shape for a read of uninitialized memory.
    "-Wno-maybe-uninitialized",
    "-Wno-unknown-warning-option",
    # Quantized results are specified operation by operation, so the compiler may fuse none.
    "-ffp-contract=off",
]

# Bazel's default mode optimizes nothing, which would leave an embedder's packing, tiling and
# threading many times slower. It comes first, so that a target's own level wins.
_OPTIMIZE = select({Label("//bazel:fastbuild"): ["-O2"], "//conditions:default": []})

def strider_library(name, copts = [], **kwargs):
    """A cc_library whose headers are included as "strider/<package>/<file>"."""
    cc_library(
        name = name,
        copts = _COPTS + _OPTIMIZE + copts,
        include_prefix = "strider/" + native.package_name(),
        strip_include_prefix = ".",
        **kwargs
    )

def strider_binary(name, copts = [], **kwargs):
    cc_binary(name = name, copts = _COPTS + copts, **kwargs)

def strider_test(name, srcs = None, copts = [], deps = [], **kwargs):
    """A GoogleTest test of `<name>.cc`, unless `srcs` says otherwise."""
    cc_test(
        name = name,
        srcs = srcs or [name + ".cc"],
        # Test bodies take three times as long to compile at -O2, and gain nothing.
        copts = _COPTS + ["-O1"] + copts,
        deps = deps + ["@googletest//:gtest_main"],
        **kwargs
    )
