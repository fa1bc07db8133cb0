#!/usr/bin/env python3
"""Checks that Holistic Trace Analysis (HTA) can read Strider's traces.

Loads each trace with HTA and prints the steps and operators that it finds. Fails if
it finds none, or not the same ones that the file holds, or nests them otherwise.
Needs the packages of trace-requirements.txt.
"""

import argparse
import json
import logging
import os
import sys
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

_STEP = "ProfilerStep#"


@dataclass
class Contents:
    steps: list[int]
    operators: Counter[tuple[str, str]]  # Calls by name and input shapes.
    parents: dict[int, int | None]  # Of each span, by their places among the events.


def _parents(events: list[dict[str, Any]]) -> dict[int, int | None]:
    """A span's parent is the shortest on its thread that holds it."""
    spans = sorted(
        (str((event["pid"], event["tid"])), event["ts"], -event["dur"], index)
        for index, event in enumerate(events)
        if event["ph"] == "X" and event["cat"] != "Trace"
    )
    parents: dict[int, int | None] = {}
    open_spans: list[tuple[str, Decimal, int]] = []
    for thread, start, minus_duration, index in spans:
        while open_spans and (
            open_spans[-1][0] != thread or open_spans[-1][1] <= start
        ):
            open_spans.pop()
        if open_spans and start - minus_duration > open_spans[-1][1]:
            raise ValueError(f"span {index} outlasts the one in which it starts")
        parents[index] = open_spans[-1][2] if open_spans else None
        open_spans.append((thread, start - minus_duration, index))
    return parents


def _read_as_json(path: Path) -> Contents:
    events = json.loads(path.read_text(encoding="utf-8"), parse_float=Decimal)[
        "traceEvents"
    ]
    spans = [event for event in events if event["ph"] == "X"]
    return Contents(
        steps=sorted(
            int(span["name"].removeprefix(_STEP))
            for span in spans
            if span["name"].startswith(_STEP)
        ),
        operators=Counter(
            (span["name"], _shapes(span["args"].get("Input Dims")))
            for span in spans
            if span["cat"] == "cpu_op"
        ),
        parents=_parents(events),
    )


def _read_with_hta(path: Path) -> Contents:
    from hta.common.call_stack import CallGraph
    from hta.common.trace_file import create_rank_to_trace_dict
    from hta.trace_analysis import TraceAnalysis

    _, files = create_rank_to_trace_dict([str(path.resolve())])
    analysis = TraceAnalysis(
        trace_files=files,
        trace_dir=str(path.resolve().parent),
        include_last_profiler_step=True,
    )
    symbols = analysis.t.symbol_table.get_sym_table()
    return Contents(
        steps=[int(step) for step in analysis.get_profiler_steps()],
        operators=Counter(
            (symbols[row.name], _shapes(row.input_dims))
            for row in analysis.t.get_trace(0).itertuples()
            if symbols[row.cat] == "cpu_op"
        ),
        parents={
            int(index): int(node.parent) if node.parent >= 0 else None
            for stack in CallGraph(analysis.t).call_stacks
            for index, node in stack.get_nodes().items()
            if index >= 0
        },
    )


def _shapes(dims: object) -> str:
    return str(dims) if isinstance(dims, list) else ""


def _check(path: Path) -> None:
    expected = _read_as_json(path)
    if not expected.steps or not expected.operators:
        raise ValueError("it must hold both steps (from a schedule) and operators")
    seen = _read_with_hta(path)
    if seen != expected:
        raise ValueError(f"HTA sees {seen}, but the file holds {expected}")
    print(f"{path}: HTA nests {len(seen.parents)} spans rightly.")
    print(f"It sees steps {seen.steps} and these operators:")
    for (name, shapes), calls in seen.operators.most_common():
        print(f"{calls:8}  {name!r} {shapes}".rstrip())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("path", type=Path, help="a trace, or a folder of traces")
    path: Path = parser.parse_args().path
    files = sorted(path.glob("*.pt.trace.json")) if path.is_dir() else [path]
    if not files:
        sys.exit(f"{path} holds no *.pt.trace.json file")

    # Otherwise HTA rounds to microseconds, and loses the shortest spans.
    os.environ["HTA_DISABLE_NS_ROUNDING"] = "1"
    logging.disable(logging.WARNING)  # HTA reports its progress as warnings.
    for file in files:
        try:
            _check(file)
        except ImportError as error:
            sys.exit(f"{error}: --help says what to install")
        except (OSError, ValueError, KeyError, TypeError) as error:
            sys.exit(f"{file}: {type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
