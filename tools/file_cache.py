"""Files that are made once, and are whole if they are there."""

import contextlib
import shutil
import sys
from collections.abc import Callable
from pathlib import Path


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """`make` fills a folder, and this gives the file of that name in it."""
    if not path.parent.exists():
        partial = path.parent.with_name(path.parent.name + ".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        with contextlib.redirect_stdout(sys.stderr):  # Progress bars.
            make(partial / path.name)
        partial.rename(path.parent)
    return path
