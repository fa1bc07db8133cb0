"""Remembers which checks have passed, by the content of everything that they read."""

import hashlib
import json
import os
import tempfile
import time
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path


def _digest(file: str) -> str | None:
    try:
        return hashlib.sha256(Path(file).read_bytes()).hexdigest()
    except OSError:
        return None


class LintCache:
    """A check is a list of words, such as a command. Failures are never stored.

    Which files a check reads is known only once it has run, so there are two kinds of
    entry: that list, named by the check; and a pass, named by those files' content too.
    """

    def __init__(self, folder: Path, homes: Sequence[Path]) -> None:
        """`homes` are the folders whose paths differ from one checkout to another."""
        self._folder = folder
        self._homes = sorted(enumerate(homes), key=lambda home: -len(str(home[1])))
        self._digest = cache(_digest)
        self._started = time.time_ns()
        folder.mkdir(parents=True, exist_ok=True)

    def has_passed(self, check: Sequence[str]) -> bool:
        listing = self._entry(check)
        try:
            files = [self._here(file) for file in json.loads(listing.read_text())]
            # Fails if there is no such pass. The least recently used are trimmed first.
            os.utime(self._pass(check, files))
            os.utime(listing)
        except (OSError, ValueError):
            return False
        return True

    def add_pass(self, check: Sequence[str], read: Iterable[str]) -> None:
        files = sorted(set(read))
        entry = self._pass(check, files)
        # What changed meanwhile may not be what was checked.
        if not files or not all(map(self._is_unchanged, files)):
            return
        with tempfile.NamedTemporaryFile("w", dir=self._folder, delete=False) as out:
            json.dump([self._anywhere(file) for file in files], out)
        os.replace(out.name, self._entry(check))
        entry.touch()

    def _is_unchanged(self, file: str) -> bool:
        return os.path.exists(file) and os.stat(file).st_ctime_ns < self._started

    def _pass(self, check: Sequence[str], files: Sequence[str]) -> Path:
        return self._entry([*check, *(f"{f} {self._digest(f)}" for f in files)])

    def _entry(self, words: Sequence[str]) -> Path:
        text = self._anywhere("\0".join(words))
        return self._folder / hashlib.sha256(text.encode()).hexdigest()

    def _anywhere(self, text: str) -> str:
        for index, home in self._homes:
            text = text.replace(f"{home}/", f"<{index}>/")
        return text

    def _here(self, text: str) -> str:
        for index, home in self._homes:
            text = text.replace(f"<{index}>/", f"{home}/")
        return text
