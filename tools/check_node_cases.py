#!/usr/bin/env python3
"""Runs the node cases of the installed onnx package through `strider run`.

    tools/check_node_cases.py [--strider BINARY] [--keep DIR] [PATTERN...]

A case is right, refused (with one line and exit code 1) or wrong: in a value, by the
case's own tolerances, in a shape or a type, or by a crash or a hang. None may be wrong,
and the refused ones must be those of node_cases_refused.txt, if that was made with this
release of onnx. Needs onnx and numpy.
"""

import argparse
import fnmatch
import os
import re
import sys
import tempfile
import textwrap
import warnings
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import onnx
from array_difference import difference
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.test_case import TestCase
from onnx.backend.test.loader import load_model_tests
from strider_command import (
    Failure,
    Refusal,
    Strider,
    argument_parser,
    positive,
    save_arrays,
)

HEADING = (
    f"# The node cases of onnx {onnx.__version__} that Strider refuses, by reason."
)
TIMEOUT_SECONDS = 60

# Cases of one release whose answers Strider does not accept, and why. They are counted
# by themselves, never as right.
DISPUTED = {
    ("1.24.0", "logsoftmax_small_log_probability_float32_*_expanded*"): (
        "the graph adds 3e-8 to 1 in float32, and expects to get it back"
    ),
    ("1.24.0", "averagepool_3d_*_count_include_pad_is_1_ceil_mode_is_True"): (
        "it counts what overhangs the padding; onnx 1.21 and PyTorch do not"
    ),
}


@dataclass(frozen=True)
class Outcome:
    verdict: Literal["right", "refused", "disputed", "WRONG"]
    detail: str = ""


def name_of(case: TestCase) -> str:
    return str(case.name).removeprefix("test_")


def load_model(case: TestCase) -> onnx.ModelProto:
    """Older releases ship their cases as files; newer ones make them on import."""
    return case.model or onnx.load(Path(case.model_dir, "model.onnx"))


def load_data(case: TestCase) -> tuple[list[np.ndarray], ...]:
    """The inputs, and the outputs expected."""
    if case.data_sets:
        (data,) = case.data_sets
    else:
        (folder,) = Path(case.model_dir).glob("test_data_set_*")
        data = [
            [
                onnx.load_tensor(folder / f"{side}_{i}.pb")
                for i, _ in enumerate(folder.glob(f"{side}_*.pb"))
            ]
            for side in ("input", "output")
        ]
    return tuple(
        [
            numpy_helper.to_array(x) if isinstance(x, TensorProto) else np.asarray(x)
            for x in side
        ]
        for side in data
    )


def beyond_npy(model: onnx.ModelProto) -> str | None:
    """What the model takes or gives that no .npy file can hold."""
    for port in (*model.graph.input, *model.graph.output):
        kind = port.type.WhichOneof("value")
        if kind != "tensor_type":
            return "sequences, maps or optionals"
        element = TensorProto.DataType.Name(port.type.tensor_type.elem_type)
        if element in ("STRING", "BFLOAT16"):
            return str(element).lower()
        if re.fullmatch(r"FLOAT[468]E.*|U?INT[24]", element):
            return "floats of up to 8 bits, or integers of up to 4"
    return None


def judge(strider: Strider, case: TestCase, folder: Path) -> Outcome:
    model = load_model(case)
    if what := beyond_npy(model):
        return Outcome("refused", f".npy files cannot hold {what}")
    inputs, expected = load_data(case)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "model.onnx"
    onnx.save(model, path)
    save_arrays(expected, folder, "expected")
    try:
        actual = strider.run(path, inputs, len(expected), folder)
    except Refusal as refusal:
        return Outcome("refused", str(refusal).replace(f"{folder}/", ""))
    except Failure as failure:
        return Outcome("WRONG", str(failure))
    for i, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        if problem := difference(got, wanted, case.rtol, case.atol):
            for (release, pattern), why in DISPUTED.items():
                if release == onnx.__version__ and fnmatch.fnmatch(
                    name_of(case), pattern
                ):
                    return Outcome("disputed", why)
            return Outcome("WRONG", f"output {i} {problem}")
    return Outcome("right")


def reason_of(message: str) -> str:
    """A refusal without the names and shapes that are the case's own."""
    message = re.sub(r"\w+\.(onnx|npy):? ", "", message)
    message = re.sub(r"\b(node|layer|input|output|tensor) '[^']*'", r"\1", message)
    message = re.sub(r"(input is unsupported: [^;]*);.*", r"\1", message)
    return re.sub(r"\[[\d, ]*\]", "[...]", message)


def write_list(path: Path, outcomes: dict[str, Outcome]) -> None:
    groups = defaultdict(list)
    for name, outcome in sorted(outcomes.items()):
        if outcome.verdict == "refused":
            groups[reason_of(outcome.detail)].append(name)
    lines = [HEADING, "# Written by tools/check_node_cases.py --update."]
    for reason, names in sorted(groups.items()):
        lines += ["", reason]
        lines += [f"  {line}" for line in textwrap.wrap(" ".join(names), 118)]
    path.write_text("\n".join(lines) + "\n")


def read_list(path: Path) -> set[str] | None:
    """None unless there is a list for this release."""
    lines = path.read_text().splitlines() if path.exists() else []
    if lines[:1] != [HEADING]:
        return None
    return {name for line in lines if line.startswith(" ") for name in line.split()}


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="PATTERN", help="such as 'resize_*'")
    add("--list", type=Path, default=Path(__file__).with_name("node_cases_refused.txt"))
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--update", action="store_true", help="write the list anew")
    mode("--require-list", action="store_true", help="fail if it is not this release's")
    mode("--no-list", action="store_true", help="only count, and fail on wrong cases")
    add("--keep", type=Path, metavar="DIR", help="for each case's files and command")
    add("-v", "--verbose", action="store_true", help="print every refusal")
    add("-j", "--jobs", type=positive, default=os.cpu_count())
    args = parser.parse_args()
    if args.update and args.patterns:
        parser.error("--update needs all the cases, so give no PATTERN")
    return args


def main() -> None:
    args = parse_arguments()
    listed = None if args.update or args.no_list else read_list(args.list)
    if listed is None and args.require_list:
        sys.exit(f"{args.list} is no list for onnx {onnx.__version__}: use --update")
    with warnings.catch_warnings(action="ignore"):  # Some cases overflow on purpose.
        cases = sorted(load_model_tests(kind="node"), key=name_of)
    patterns = [pattern.removeprefix("test_") for pattern in args.patterns or ["*"]]
    cases = [c for c in cases if any(fnmatch.fnmatch(name_of(c), p) for p in patterns)]
    if not cases:
        sys.exit(f"no case matches {' '.join(patterns)}")

    strider = Strider(args.strider, TIMEOUT_SECONDS)
    with (
        tempfile.TemporaryDirectory() as scratch,
        ThreadPoolExecutor(args.jobs) as pool,
    ):
        root = (args.keep or Path(scratch)).absolute()
        results = pool.map(lambda c: judge(strider, c, root / name_of(c)), cases)
        outcomes = dict(zip(map(name_of, cases), results, strict=True))

    errors = 0
    for name, outcome in outcomes.items():
        refused = outcome.verdict == "refused"
        is_new = listed is not None and refused != (name in listed)
        failed = is_new or outcome.verdict == "WRONG"
        errors += failed
        if failed or outcome.verdict == "disputed" or (refused and args.verbose):
            print(f"{name}: {'newly ' * is_new}{outcome.verdict} {outcome.detail}")
    if args.update:
        write_list(args.list, outcomes)
    counts = Counter(outcome.verdict for outcome in outcomes.values())
    print(
        f"onnx {onnx.__version__}: {counts['right']} right,"
        f" {counts['refused']} refused, {counts['disputed']} disputed"
        f" and {counts['WRONG']} wrong, of {len(outcomes)}"
        + ("; compared with no list" if listed is None else "")
    )
    if errors:
        sys.exit(
            f"{errors} failed; `--keep DIR NAME` leaves a case's files and command"
        )


if __name__ == "__main__":
    main()
