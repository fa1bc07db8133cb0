"""Compiles text files into a program, so that it runs from any folder."""

def embed_text(name, srcs, out):
    """Writes a C++ initializer `{"<file's stem>", R"(<its text>)"},` for each of `srcs`.

    Args:
      name: The target.
      srcs: Text files.
      out: The file to #include between the braces of an array.
    """
    native.genrule(
        name = name,
        srcs = srcs,
        outs = [out],
        cmd = """
            for file in $(SRCS); do
              printf '{"%s", R"text(' "$$(basename "$${file%.*}")"
              cat "$$file"
              echo ')text"},'
            done > $@
        """,
    )
