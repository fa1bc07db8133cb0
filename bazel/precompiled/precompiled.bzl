"""Precompiled headers for gcc.

A source compiled with `-include bazel/precompiled/NAME.stub.h` loads NAME.stub.h.gch, if that was
made with the same flags. Otherwise it reads the stub, which is empty: so other flags and other
compilers lose nothing, and a source must still include what it uses.
"""

load("@rules_cc//cc:defs.bzl", "cc_library")

def _gch_impl(ctx):
    gch = ctx.actions.declare_file(ctx.label.name)
    objects = ctx.attr.library[OutputGroupInfo].compilation_outputs
    ctx.actions.symlink(output = gch, target_file = objects.to_list()[0])
    return [DefaultInfo(files = depset([gch]))]

_gch = rule(implementation = _gch_impl, attrs = {"library": attr.label()})

def precompiled_header(name, hdrs, copts, deps):
    """A library that holds the stub, and the precompiled form of `<name>.h`.

    Args:
      name: Of the library.
      hdrs: `<name>.h`, and the headers beside it that it includes.
      copts: Those of the sources that will use it.
      deps: The libraries whose headers it includes.
    """
    stub = name + ".stub.h"
    manual = ["manual"]  # Built only for a source that uses it.
    native.genrule(
        name = name + "_sources",
        outs = [name + ".cc", stub],
        cmd = "touch $(OUTS); echo '#include \"%s/%s.h\"' >$(location %s.cc)" %
              (native.package_name(), name, name),
        tags = manual,
    )

    # Its "object file" is the precompiled header, and so has every flag of the toolchain.
    cc_library(
        name = name + "_compiled",
        srcs = [name + ".cc"] + hdrs,
        copts = copts + ["-xc++-header"],
        tags = manual,
        deps = deps,
    )
    _gch(name = stub + ".gch", library = name + "_compiled", tags = manual)
    cc_library(
        name = name,
        tags = manual,
        textual_hdrs = [stub] + select({":gcc": [stub + ".gch"], "//conditions:default": []}),
    )
