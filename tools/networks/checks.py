"""What must hold for each reference network.

A check returns what it measured, or raises a Failure. It leaves its files in `work`.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx_runtime
from array_difference import relative_error
from strider_command import Failure, Strider, save_arrays

from networks.catalog import Files, Network

TOLERANCE = 1e-4
MIN_INT8_SHARE = 0.9
# Only kernels that read bytes name the type that they multiply in.
INT8_KERNEL = re.compile(r"_(i8|i16|f32)")

Parts = dict[str, np.ndarray]


def parts_of(network: Network, outputs: Sequence[np.ndarray]) -> Parts:
    parts = {f"output{i}": output for i, output in enumerate(outputs)}
    if not network.parts:
        return parts
    names, starts = zip(*network.parts, strict=True)
    pieces = np.split(parts.pop("output0"), starts[1:], axis=1)
    return dict(zip(names, pieces, strict=True)) | parts


def errors(actual: Parts, expected: Parts) -> dict[str, float]:
    return {name: relative_error(actual[name], expected[name]) for name in expected}


def listed(figures: dict[str, float]) -> str:
    if len(figures) == 1:
        return f"{max(figures.values()):.1e}"
    return ", ".join(f"{name} {figure:.1e}" for name, figure in figures.items())


def peer_outputs(model: Path, inputs: Sequence[np.ndarray]) -> list[list[np.ndarray]]:
    try:
        session = onnx_runtime.session(model)
        return [session.run(None, {session.get_inputs()[0].name: x}) for x in inputs]
    except Exception as error:  # Its exceptions have no other common base.
        raise Failure(f"ONNX Runtime: {error}") from None


@dataclass
class Trial:
    strider: Strider
    files: Files
    work: Path
    threads: int

    @cached_property
    def input(self) -> np.ndarray:
        return np.load(self.files.input)

    @cached_property
    def expected(self) -> list[np.ndarray]:
        """ONNX Runtime's outputs in float."""
        other_input = np.load(self.files.calibration)[:1]
        outputs, others = peer_outputs(self.files.model, (self.input, other_input))
        # A network that ignores its input would agree whatever its layers computed.
        changes = errors(self.parts(others), self.parts(outputs))
        if min(changes.values()) < 100 * TOLERANCE:
            raise Failure(
                f"another input changes the outputs by only {listed(changes)}"
            )
        save_arrays(outputs, self.work, "expected")
        return outputs

    def parts(self, outputs: Sequence[np.ndarray]) -> Parts:
        return parts_of(self.files.network, outputs)

    def run(self, model: Path, folder: str, *more: str) -> Parts:
        work, flags = self.work / folder, (f"--threads={self.threads}", *more)
        work.mkdir(exist_ok=True)
        count = len(self.expected)
        return self.parts(self.strider.run(model, [self.input], count, work, flags))

    def profile(self, model: Path, *flags: str) -> list[dict[str, Any]]:
        shape = "x".join(map(str, self.input.shape))
        text = self.strider.call("profile", model, "-i", shape, "--format=json", *flags)
        return list(json.loads(text)["models"][0]["layers"])


def require(passed: bool, measured: str) -> str:
    if not passed:
        raise Failure(measured)
    return measured


def check_run(trial: Trial) -> str:
    model, expected = trial.files.model, trial.parts(trial.expected)
    once = errors(trial.run(model, "float"), expected)
    served = errors(trial.run(model, "prepacked", "--prepack"), expected)
    found = {name: max(once[name], served[name]) for name in expected}
    return require(max(found.values()) <= TOLERANCE, f"error {listed(found)}")


def check_profile(trial: Trial) -> str:
    layers = trial.profile(trial.files.model)
    if unknown := [layer for layer in layers if layer["unknown_layers"]]:
        first = unknown[0]
        raise Failure(
            f"{len(unknown)} unknown rows, from {first['name']} ({first['type']})"
        )
    return f"{len(layers)} rows, {sum(layer['macs'] for layer in layers):,} MACs"


def int8_share(trial: Trial, model: Path) -> tuple[float, list[str]]:
    """Of the convolutions' MACs, by their kernels; and the costliest in float."""
    once = (
        "-t",
        "--warmup=0",
        "--runs=1",
        "--patience=0",
        f"--threads={trial.threads}",
    )
    convolutions = [row for row in trial.profile(model, *once) if "Conv" in row["type"]]
    convolutions.sort(key=lambda row: -row["macs"])
    floats = [row for row in convolutions if not INT8_KERNEL.search(row["kernel"])]
    share = 1 - sum(r["macs"] for r in floats) / sum(r["macs"] for r in convolutions)
    return share, [row["name"] for row in floats[:3]]


def check_quantize(trial: Trial) -> str:
    model = trial.work / "int8.onnx"
    report = trial.strider.call(
        *(
            "quantize",
            trial.files.model,
            "-o",
            model,
            "--data",
            trial.files.calibration,
        ),
        *("--eval-samples=1", "--runs=0", f"--threads={trial.threads}"),
    )
    (trial.work / "quantize.txt").write_text(report)
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise Failure(f"onnx.checker: {error}") from None
    share, floats = int8_share(trial, model)
    measured = f"{share:.1%} in int8"
    require(share >= MIN_INT8_SHARE, f"{measured}; not {', '.join(floats)}")

    exact, ours = trial.parts(trial.expected), trial.run(model, "int8")
    theirs = trial.parts(peer_outputs(model, [trial.input])[0])
    our_errors, their_errors = errors(ours, exact), errors(theirs, exact)
    gaps = errors(ours, theirs)
    # A tie that rounds the other way changes the rounding of every later layer. So
    # the runtimes may differ by as much as two independent draws of the noise, the
    # root of 2 times either. Zeros would have an error of 1.
    agree = all(
        max(our_errors[part], their_errors[part]) < 1
        and gaps[part] <= 2 * min(our_errors[part], their_errors[part]) + TOLERANCE
        for part in exact
    )
    return require(
        agree,
        f"{measured}; from float {listed(our_errors)};"
        f" in ONNX Runtime {listed(their_errors)}; apart {listed(gaps)}",
    )


CHECKS: dict[str, Callable[[Trial], str]] = {
    "run": check_run,
    "profile": check_profile,
    "quantize": check_quantize,
}
