"""Compiles one kernel source once per instruction set. See core/simd/dispatch.h."""

load(":defs.bzl", "strider_library")

_X86_64 = Label("//bazel:x86_64")
_AARCH64 = Label("//bazel:aarch64")
_EMULATED = Label("//bazel:x86_emulated")

_AVX2 = ["-mavx2", "-mfma"]
_AVX512 = _AVX2 + ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]

def _isa(cpu, copts, emulated = False, dot_product = False):
    return struct(cpu = cpu, copts = copts, emulated = emulated, dot_product = dot_product)

_ISAS = {
    "avx2": _isa(_X86_64, _AVX2),
    "avx512": _isa(_X86_64, _AVX512, emulated = True),
    "avx512_vnni": _isa(_X86_64, _AVX512 + ["-mavx512vnni"], emulated = True, dot_product = True),
    "avx_vnni": _isa(_X86_64, _AVX2 + ["-mavxvnni"], emulated = True, dot_product = True),
    "neon": _isa(_AARCH64, []),
    "neon_dot": _isa(_AARCH64, ["-march=armv8.2-a+dotprod"], dot_product = True),
    "portable": _isa(None, []),
}

# Its tiles are written in assembly, and need no flag.
_AMX = _isa(_X86_64, _AVX512 + ["-mavx512vnni", "-mavx512vbmi"], emulated = True)

def _only_on(cpu):
    if not cpu:
        return []
    return select({cpu: [], "//conditions:default": [Label("@platforms//:incompatible")]})

def _copts(isa):
    # A canary in each register tile costs more than its arrays, which are only registers, risk.
    native_copts = ["-O3", "-fno-stack-protector"] + isa.copts
    if not isa.emulated:
        return native_copts
    return select({
        _EMULATED: ["-O1", "-DSTRIDER_SIMD_EMULATED", "-Wno-psabi"] + _AVX2,
        "//conditions:default": native_copts,
    })

def _isa_library(name, isa_name, isa, srcs, deps):
    strider_library(
        name = "%s_%s" % (name, isa_name),
        srcs = srcs,
        copts = _copts(isa),
        local_defines = ["STRIDER_SIMD_" + isa_name.upper()],
        target_compatible_with = _only_on(isa.cpu),
        visibility = ["//visibility:private"],
        deps = deps + [Label("//core/simd")],
    )
    return ":%s_%s" % (name, isa_name)

def strider_amx_library(name, srcs, deps = [], **kwargs):
    """Links `srcs`, which may include "strider/core/simd/amx.h", on x86-64 alone."""
    strider_library(
        name = name,
        deps = select({
            _X86_64: [_isa_library(name, "amx", _AMX, srcs, deps)],
            "//conditions:default": [],
        }),
        **kwargs
    )

def strider_simd_library(name, srcs, deps = [], dot_products = False, **kwargs):
    """Links one copy of `srcs` for each instruction set of the target processor.

    Args:
      name: The target to depend on.
      srcs: Sources that include "strider/core/simd/simd.h".
      deps: Their dependencies, but for the vector layer.
      dot_products: Whether to compile for the sets that add only int8 dot products too.
      **kwargs: Passed to the combined target.
    """
    by_cpu = {None: [], _X86_64: [], _AARCH64: []}
    for isa_name, isa in _ISAS.items():
        if isa.dot_product and not dot_products:
            continue
        by_cpu[isa.cpu].append(_isa_library(name, isa_name, isa, srcs, deps))
    strider_library(
        name = name,
        deps = by_cpu[None] + select({
            _X86_64: by_cpu[_X86_64],
            _AARCH64: by_cpu[_AARCH64],
            "//conditions:default": [],
        }),
        **kwargs
    )
