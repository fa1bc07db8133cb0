"""--config=check_kernels: runs check_kernel_symbols.sh on every strider_simd_library built."""

_PREFIX = "STRIDER_SIMD_"

def _isa_of(rule):
    """The instruction set, if this is one of the targets that strider_simd_library makes."""
    for define in getattr(rule.attr, "local_defines", []):
        isa = define.removeprefix(_PREFIX).lower()
        if define.startswith(_PREFIX) and rule.attr.name.endswith("_" + isa):
            return isa
    return None

def _kernel_symbols_impl(target, ctx):
    stamps = []
    isa = _isa_of(ctx.rule)
    if isa:
        objects = target[OutputGroupInfo].compilation_outputs
        stamp = ctx.actions.declare_file(ctx.label.name + ".symbols_checked")
        ctx.actions.run_shell(
            command = "\"$@\" && touch " + stamp.path,
            arguments = [ctx.actions.args().add(ctx.file._check).add(isa).add_all(objects)],
            inputs = depset([ctx.file._check], transitive = [objects]),
            outputs = [stamp],
            mnemonic = "KernelSymbols",
            use_default_shell_env = True,
        )
        stamps.append(stamp)
    below = [
        dep[OutputGroupInfo].kernel_symbols
        for dep in getattr(ctx.rule.attr, "deps", [])
        if OutputGroupInfo in dep and "kernel_symbols" in dep[OutputGroupInfo]
    ]
    return [OutputGroupInfo(kernel_symbols = depset(stamps, transitive = below))]

kernel_symbols = aspect(
    implementation = _kernel_symbols_impl,
    attr_aspects = ["deps"],
    attrs = {
        "_check": attr.label(default = ":check_kernel_symbols.sh", allow_single_file = True),
    },
)
