"""C++ rules with Strider's flags on the target, because embedders do not read our .bazelrc."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

COPTS = [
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

# Test bodies take three times as long to compile at -O2, and gain nothing.
TEST_COPTS = COPTS + ["-O1"]

# Bazel's default mode optimizes nothing, which would leave an embedder's packing, tiling and
# threading many times slower. It comes first, so that a target's own level wins.
_OPTIMIZE = select({Label("//bazel:fastbuild"): ["-O2"], "//conditions:default": []})

# The parts of Abseil that any source may include.
ABSEIL = [Label("@abseil-cpp//absl/" + name) for name in [
    "algorithm:container",
    "cleanup",
    "container:flat_hash_map",
    "container:flat_hash_set",
    "container:inlined_vector",
    "functional:function_ref",
    "status",
    "status:statusor",
    "strings",
    "strings:str_format",
    "types:span",
]]

_BASE = [Label("//core:base")]

def _include_precompiled(name):
    return ["-include", "bazel/precompiled/%s.stub.h" % name]

def _if_precompiling(items):
    return select({Label("//bazel:precompiling"): items, "//conditions:default": []})

def _library(name, **kwargs):
    cc_library(
        name = name,
        include_prefix = "strider/" + native.package_name(),
        strip_include_prefix = ".",
        **kwargs
    )

def base_library(name, hdrs):
    _library(name, hdrs = hdrs, deps = ABSEIL)

def strider_library(name, copts = [], deps = [], implementation_deps = [], **kwargs):
    """A cc_library whose headers are included as "strider/<package>/<file>"."""
    _library(
        name,
        # The precompiled header would not match a target's own flags, such as a kernel's.
        copts = COPTS + _OPTIMIZE + (copts or _if_precompiling(_include_precompiled("library"))),
        deps = deps + _BASE,
        implementation_deps = implementation_deps +
                              _if_precompiling([] if copts else [Label("//bazel/precompiled:library")]),
        **kwargs
    )

def strider_binary(name, copts = [], deps = [], **kwargs):
    cc_binary(name = name, copts = COPTS + copts, deps = deps + _BASE, **kwargs)

def strider_test_library(name, deps = [], **kwargs):
    """A strider_library of test bodies, compiled as a test's own sources are."""
    _library(
        name,
        testonly = True,
        deps = deps + _BASE,
        copts = TEST_COPTS + _include_precompiled("test"),
        implementation_deps = [Label("//bazel/precompiled:test")],
        **kwargs
    )

def strider_test(name, srcs = None, copts = [], deps = [], **kwargs):
    """A GoogleTest test of `<name>.cc`, unless `srcs` says otherwise."""
    cc_test(
        name = name,
        srcs = srcs or [name + ".cc"],
        copts = TEST_COPTS + (copts or _include_precompiled("test")),
        deps = deps + _BASE + [Label("//bazel/precompiled:test"), "@googletest//:gtest_main"],
        **kwargs
    )
