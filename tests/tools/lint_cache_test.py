#!/usr/bin/env python3
"""What the lint cache remembers, and what makes it forget."""

import os
import shutil
import sys
import tempfile
import time
import unittest
from pathlib import Path

sys.path.insert(0, "tools")
from lint_cache import LintCache


class LintCacheTest(unittest.TestCase):
    def setUp(self) -> None:
        self.top = Path(tempfile.mkdtemp(dir=os.environ["TEST_TMPDIR"]))
        self.home = self.top / "first"
        self.home.mkdir()
        self.write("a.cc", "source")
        self.write("a.h", "header")

    def write(self, name: str, text: str) -> None:
        # Files are stamped by a coarser clock than the one that the cache reads.
        time.sleep(0.02)
        (self.home / name).write_text(text)

    def open(self) -> LintCache:
        return LintCache(self.top / "cache", [self.home])

    def add_pass(self, cache: LintCache) -> None:
        files = [f"{self.home}/a.cc", f"{self.home}/a.h"]
        cache.add_pass(["-O1", f"{self.home}/a.cc"], files)

    def has_passed(self, flag: str = "-O1") -> bool:
        return self.open().has_passed([flag, f"{self.home}/a.cc"])

    def test_a_pass_holds_for_its_flags_alone(self) -> None:
        self.assertFalse(self.has_passed())
        self.add_pass(self.open())
        self.assertTrue(self.has_passed())
        self.assertFalse(self.has_passed("-O2"))

    def test_a_pass_follows_content_into_another_checkout(self) -> None:
        self.add_pass(self.open())
        self.home = shutil.copytree(self.home, self.top / "second")
        self.assertTrue(self.has_passed())
        self.write("a.h", "changed")
        self.assertFalse(self.has_passed())
        self.add_pass(self.open())
        self.write("a.h", "header")
        self.assertTrue(self.has_passed())
        (self.home / "a.h").unlink()
        self.assertFalse(self.has_passed())

    def test_a_file_edited_during_the_check_has_not_passed(self) -> None:
        cache = self.open()
        self.write("a.h", "never checked")
        self.add_pass(cache)
        self.assertFalse(self.has_passed())

    def test_damaged_entries_are_misses(self) -> None:
        self.add_pass(self.open())
        for entry in (self.top / "cache").iterdir():
            entry.write_text("[")
        self.assertFalse(self.has_passed())


if __name__ == "__main__":
    unittest.main()
