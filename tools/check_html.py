#!/usr/bin/env python3
"""Tests the pages of `--format html` in headless Chromium.

Needs Debian's chromium, and no Python package:

    ./bazelw build //cli:strider && tools/check_html.py
    tools/check_html.py --sources --pictures DIR    # while working on the page
    tools/check_html.py --retake docs/profile.png   # on a machine at rest
"""

import argparse
import array
import json
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from headless import Browser
from tiny_onnx import Graph

ROOT = Path(__file__).resolve().parent.parent
QUICK = ["-t", "--runs", "3", "--warmup", "1"]
SMALL_RESNET = ["resnet18", "-i", "1x3x96x96"]

# Each name in the model, and the text that must show for it.
HOSTILE_NAMES = {
    b"\"q' onfocus='alert(1)": "\"q' onfocus='alert(1)",
    b"a</script><script>alert(2)</script>": "a</script><script>alert(2)</script>",
    b"<!--<script>": "<!--<script>",
    b"<img src=x onerror=alert(3)>": "<img src=x onerror=alert(3)>",
    b"a|b &amp; `${c}` $DATA": "a|b &amp; `${c}` $DATA",
    b"bad\xff\xc3 \x1b\xe2\x80\xae": r"bad\xff\xc3 \x1b\xe2\x80\xae",
    b"__proto__": "__proto__",
    "卷积".encode() * 200: "卷积" * 200,
}


def expect(condition: object, *context: object) -> None:
    if not condition:
        raise AssertionError(*context)


def expect_equal(actual: object, expected: object) -> None:
    expect(actual == expected, actual, "should be", expected)


def with_sources(page: str) -> str:
    """`page` with the style and scripts of the tree, not those compiled in."""
    folder = ROOT / "report/html/page"
    style = (folder / "style.css").read_text()
    scripts = [file.read_text() for file in sorted(folder.glob("*.js"))]
    for start, end, text in (
        ("<style>\n", "</style>", style),
        ('"use strict";\n', "</script>", "".join(scripts)),
    ):
        first = page.rindex(start) + len(start)
        page = page[:first] + text + page[page.index(end, first) :]
    return page


class Session:
    """Makes pages with the command, and works them as a user would."""

    def __init__(self, flags: argparse.Namespace, folder: Path) -> None:
        self.flags = flags
        self.folder = folder
        self.page = folder / "page.html"
        self.browser = Browser(folder / "browser")

    def strider(self, *arguments: str | Path) -> str:
        command = [self.flags.strider, *arguments]
        return subprocess.check_output(command, text=True, cwd=self.folder)

    def open(self, page: str) -> None:
        self.page.write_text(with_sources(page) if self.flags.sources else page)
        self.browser.open(self.page)

    def profile(self, *arguments: str | Path) -> None:
        self.open(self.strider("profile", *arguments, "--format", "html"))

    def rows(self, *arguments: str) -> list[dict[str, Any]]:
        """From another format, to compare the page with."""
        report = json.loads(self.strider("profile", *arguments, "--format", "json"))
        return list(report["models"][0]["layers"])

    def texts(self, selector: str) -> list[str]:
        nodes = f"document.querySelectorAll({json.dumps(selector)})"
        return list(self.browser.run(f"[...{nodes}].map(n => n.textContent)"))

    def names(self, section: str = "layers") -> list[str]:
        return self.texts(f"#{section} tbody th")

    def column(self, section: str, title: str) -> list[str]:
        number = self.texts(f"#{section} thead th").index(title) + 1
        return self.texts(f"#{section} tbody td:nth-child({number})")

    def focus(self, selector: str, text: str = "") -> None:
        self.browser.run(
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            f".find(n => n.textContent.startsWith({json.dumps(text)})).focus()"
        )

    def use(self, section: str, button: str) -> None:
        self.focus(f"#{section} button", button)
        self.browser.press("Enter")

    def check_looks(self, name: str) -> None:
        backgrounds = set()
        for width, scheme in ((1280, "light"), (1280, "dark"), (400, "light")):
            self.browser.open(self.page, width, scheme)
            shown = self.browser.run("document.querySelector('main').outerHTML")
            expect(not re.search("NaN|undefined|Infinity|>null<", shown), "bad value")
            page_width = self.browser.run("document.documentElement.scrollWidth")
            expect(page_width <= width, "the page overflows", width)
            backgrounds.add(
                self.browser.run("getComputedStyle(document.body).background")
            )
            if self.flags.pictures:
                picture = self.flags.pictures / f"{name}_{scheme}_{width}.png"
                self.browser.screenshot(picture, 2600)
        expect_equal(len(backgrounds), 2)


def amount(text: str) -> float:
    """In seconds, bytes or decibels."""
    number, _, unit = text.partition(" ")
    units = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "KiB": 2**10, "MiB": 2**20}
    return float(number) * units.get(unit, 1)


def check_table(session: Session) -> None:
    rows = session.rows(*SMALL_RESNET, "--view", "all")[1:]
    layers = session.rows(*SMALL_RESNET)
    top = [row["name"] for row in rows if row["depth"] == 1]
    session.profile(*SMALL_RESNET)
    expect_equal(session.texts("h2"), ["Layers"])
    session.use("layers", "Expand all")
    expect_equal(session.names(), [row["name"] for row in rows])
    session.use("layers", "Collapse all")
    expect_equal(session.names(), top)
    session.use("layers", "layer2")
    expect_equal(sorted(set(session.names()) - set(top)), ["layer2.0", "layer2.1"])
    session.use("layers", "Params")
    expect_equal(session.names()[:4], ["layer4", "layer3", "layer2", "layer2.1"])
    session.use("layers", "layer2")
    session.browser.press("Enter")  # The focus must have stayed on the row.
    expect("layer2.1" in session.names(), "a row lost the focus")

    session.use("layers", "Layers only")
    for sign in (-1, 1, 0):
        session.use("layers", "MACs")
        in_order = sorted((sign * row["macs"], i) for i, row in enumerate(layers))
        expect_equal(session.names(), [layers[i]["name"] for _, i in in_order])
    session.focus("#layers input")
    session.browser.call("Input.insertText", text="MAXPOOL")
    expect_equal(session.names(), ["maxpool"])


def check_pictures(session: Session) -> None:
    session.profile(*SMALL_RESNET, *QUICK)
    expect_equal(session.texts("h2"), ["Roofline", "Memory", "Layers"])
    expect("float32 peak" in " ".join(session.texts("#roofline text")), "no roof")
    # 20 convolutions, two pools and the classifier.
    expect_equal(len(session.texts("#roofline .chart .mark")), 23)
    gains = [amount(text) for text in session.column("roofline", "Recoverable")]
    expect_equal(gains, sorted(gains, reverse=True))
    session.focus("#roofline .chart")
    session.browser.press("ArrowRight")
    expect_equal(
        session.texts("#roofline figcaption b"), session.names("roofline")[1:2]
    )

    # The pool reads 64x48x48 floats and writes 64x24x24.
    expect_equal(session.names("memory"), ["conv1", "maxpool"])
    expect_equal(session.column("memory", "Size"), ["576 KiB", "144 KiB"])
    expect("Peak 720 KiB" in session.texts("#memory text"), "no peak")
    session.focus("#memory .chart")
    session.browser.press("End")
    expect("fc" in session.names("memory"), "the cursor did not move")
    session.use("memory", "Back to the peak")
    expect_equal(session.names("memory"), ["conv1", "maxpool"])


def check_gpu(session: Session) -> None:
    """A CPU's page, with the data that html_test.cc finds for a GPU."""
    page = session.strider("profile", *SMALL_RESNET, *QUICK, "--format", "html")
    page = re.sub(r'"limit":\{.*?\},', "", page.replace('_gpu":false', '_gpu":true'))
    session.open(re.sub(r'"roofs":\{.*?\].*?\}', '"roofs":null', page))
    expect("ran on a GPU" in session.texts("#roofline p")[0], "no word of the GPU")
    expect_equal(session.texts("#roofline .line"), [])


def hostile_model(session: Session) -> Path:
    graph = Graph([1, 8, 24, 24])
    value = "x"
    for name in HOSTILE_NAMES:
        value = graph.conv(name, value, [8, 8, 3, 3])
    path = session.folder / "<b>&'.onnx"
    path.write_bytes(graph.encode(value))
    return path


def check_hostile_names(session: Session) -> None:
    session.profile(hostile_model(session), *QUICK)
    expect_equal(session.texts("h1"), ["<b>&'"])
    expect_equal(session.names(), list(HOSTILE_NAMES.values()))
    expect_equal(sorted(session.names("roofline")), sorted(HOSTILE_NAMES.values()))
    expect_equal(len(session.texts("script, img")), 2)


def check_one_layer(session: Session) -> None:
    graph = Graph([1, 4])
    model = graph.encode(graph.layer("only", "Identity", "x"))
    (session.folder / "one.onnx").write_bytes(model)
    session.profile("one.onnx", *QUICK)
    expect_equal(session.names(), ["only"])


def check_many_layers(session: Session) -> None:
    model = ["rectnet:w=50,l=100", "-i", "1x4x4x4"]
    layers = session.rows(*model)
    expect(len(layers) >= 5000)
    session.profile(*model, *QUICK)
    expect(len(session.names()) <= 300, "too many rows at first")
    session.use("layers", "Layers only")
    for _ in range(3):
        session.use("layers", "Show more")
    expect_equal(sorted(session.names()), sorted(row["name"] for row in layers))


def check_several_models(session: Session) -> None:
    unknown = ROOT / "tests/cli/data/unknown.onnx"
    session.profile("alexnet", unknown, "--fields", "flops")
    expect_equal(session.texts("h1"), ["alexnet"])
    session.use("models", "unknown")
    expect_equal(session.column("layers", "FLOPs"), ["2", "unknown", "unknown"])
    expect("Frobnicate" in session.texts(".notice")[-1], "no notice")


def check_quantize(session: Session) -> None:
    generator = random.Random(1)
    values = array.array("f", (generator.gauss(0, 1) for _ in range(4 * 8 * 24 * 24)))
    header = "{'descr': '<f4', 'fortran_order': False, 'shape': (4, 8, 24, 24), }"
    npy = b"\x93NUMPY\1\0\x76\0" + f"{header:117}\n".encode() + values.tobytes()
    (session.folder / "x.npy").write_bytes(npy)
    flags = ["--data", "x.npy", "-o", "q.onnx", "--runs", "3", "--format", "html"]
    flags += ["--skip", "__proto__"]
    session.open(session.strider("quantize", hostile_model(session), *flags))
    titles = ["Error against speed-up", "Error through the model", "Layers"]
    expect_equal(session.texts("h2"), [*titles, "Roofline", "Memory"])
    expect_equal(session.names(), list(HOSTILE_NAMES.values()))
    expect_equal(session.column("layers", "Runs as").count("int8"), 7)
    expect_equal(len(session.texts("#trade .chart .mark")), 7)
    expect(len(session.texts("#roofline .chart .mark")) >= 8, "layers lack flops")
    ratios = [amount(text) for text in session.column("trade", "Own SQNR")]
    expect_equal(ratios, sorted(ratios))
    expect("int8 peak" in " ".join(session.texts("#roofline text")), "no int8 roof")


def check_itself(session: Session) -> None:
    """The browser must notice what the other checks rule out."""
    page = session.folder / "faulty.html"
    page.write_text("<img src=absent.png><script>alert(1); absent()</script>")
    session.browser.open(page)
    for fault in ("requested", "dialog", "exceptionThrown"):
        expect(any(fault in line for line in session.browser.faults), "missed", fault)
    session.browser.faults.clear()


CHECKS: list[Callable[[Session], None]] = [
    check_table,
    check_pictures,
    check_gpu,
    check_hostile_names,
    check_one_layer,
    check_many_layers,
    check_several_models,
    check_quantize,
    check_itself,
]


def run_checks(session: Session) -> int:
    failures = 0
    for check in CHECKS:
        name = check.__name__.removeprefix("check_")
        if session.flags.only not in (None, name):
            continue
        try:
            check(session)
            if check is not check_itself:
                session.check_looks(name)
        except (AssertionError, IndexError, RuntimeError, ValueError) as error:
            session.browser.faults.append(repr(error)[:2000])
        failures += bool(session.browser.faults)
        print(name, "FAILED" if session.browser.faults else "passed", flush=True)
        while session.browser.faults:
            print("  ", session.browser.faults.pop(0))
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--strider", type=Path, default=ROOT / "bazel-bin/cli/strider")
    add("--only", choices=[check.__name__.removeprefix("check_") for check in CHECKS])
    add("--sources", action="store_true", help="use report/html/page, uncompiled")
    add("--pictures", type=Path, help="a folder for screenshots of every page")
    add("--retake", type=Path, help="only write the README's screenshot there")
    flags = parser.parse_args()
    if not flags.strider.is_file():
        sys.exit(f"{flags.strider} is missing: build //cli:strider, or give --strider")
    flags.strider = flags.strider.resolve()
    if flags.pictures:
        flags.pictures.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        if flags.retake:  # Before the browser can disturb it.
            command = [flags.strider, "profile", "resnet50", "-t", "--format", "html"]
            page = subprocess.check_output(command, text=True)
        session = Session(flags, Path(folder))
        try:
            if not flags.retake:
                return min(run_checks(session), 1)
            session.open(page)
            session.browser.screenshot(flags.retake, 1385)
            return 0
        finally:
            session.browser.close()


if __name__ == "__main__":
    sys.exit(main())
