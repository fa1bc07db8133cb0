"""Quantizes one graph for each target, and tries the files in each runtime."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from strider_command import TARGETS, Failure, Refusal, Strider, target_flags

from quantized_graphs import peers
from quantized_graphs.generate import Case
from quantized_graphs.layers import Arrays, check_layers

NOTHING_TO_QUANTIZE = "nothing to quantize"

as_written = partial(peers.run_onnxruntime, optimize=False)


@dataclass(frozen=True)
class Fault:
    judge: str
    target: str
    detail: str


def check_validity(model: onnx.ModelProto) -> None:
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise Failure(" ".join(str(error).split())) from None


def passes(check: Callable[[], object]) -> bool:
    try:
        check()
    except Failure:
        return False
    return True


@dataclass
class Trial:
    """Leaves its files in `folder`."""

    strider: Strider
    case: Case
    folder: Path
    faults: list[Fault] = field(default_factory=list)
    skipped: set[str] = field(default_factory=set)  # Why it was not judged in full.

    @property
    def feed(self) -> Arrays:
        return {self.case.input.name: self.case.input.array}

    def run(self) -> None:
        onnx.save(self.case.model, self.folder / "float.onnx")
        np.save(self.folder / "calibration.npy", self.case.calibration)
        np.save(self.folder / "input.npy", self.case.input.array)
        for target in TARGETS:
            try:
                self.judge(self.quantized(target), target)
            except Failure as failure:
                if isinstance(failure, Refusal) and NOTHING_TO_QUANTIZE in str(failure):
                    self.skipped.add(NOTHING_TO_QUANTIZE)
                else:
                    self.faults.append(Fault("strider quantize", target, str(failure)))

    def quantized(self, target: str) -> onnx.ModelProto:
        path = self.folder / f"for-{target}.onnx"
        arguments = [
            *("quantize", self.folder / "float.onnx", "-o", path),
            *("--data", self.folder / "calibration.npy", *target_flags(target)),
            *("--runs=0", "--threads=1"),
        ]
        words = map(str, (self.strider.binary, *arguments))
        path.with_suffix(".command").write_text(shlex.join(words) + "\n")
        self.strider.call(*arguments)
        return onnx.load(path)

    def run_strider(self, model: onnx.ModelProto, feed: Arrays) -> Arrays:
        folder = self.folder / "run"
        folder.mkdir(exist_ok=True)
        onnx.save(model, folder / "model.onnx")
        names = [port.name for port in model.graph.output]
        inputs = list(feed.values())
        arrays = self.strider.run(folder / "model.onnx", inputs, len(names), folder)
        return dict(zip(names, arrays, strict=True))

    def check_float(self, optimize: bool) -> None:
        """That ONNX Runtime gets the original right, and the reference agrees."""
        outputs = peers.run_onnxruntime(self.case.model, self.feed, optimize)
        for value in self.case.outputs:
            wrong = value.difference(outputs[value.name], value.array)
            if wrong or value.dissent is not None:
                raise Failure(wrong or "the reference evaluator differs")

    def judge(self, model: onnx.ModelProto, target: str) -> None:
        original = self.case.model
        # Only one target promises weights that cannot saturate without VNNI.
        optimized = partial(peers.run_onnxruntime, saturate=target == "onnxruntime")

        # Each check of the file, with what the float original has to pass for a
        # failure to be the quantizer's.
        checks: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
            "onnx.checker": (
                lambda: check_validity(model),
                lambda: check_validity(original),
            ),
            "OpenVINO": (
                lambda: peers.load_in_openvino(model),
                lambda: peers.load_in_openvino(original),
            ),
            "ONNX Runtime": (
                lambda: check_layers(model, self.feed, optimized, as_written),
                lambda: self.check_float(optimize=True),
            ),
            "strider run": (
                lambda: check_layers(model, self.feed, self.run_strider, as_written),
                lambda: self.check_float(optimize=False),
            ),
        }
        for judge, (check, precondition) in checks.items():
            try:
                check()
            except Failure as failure:
                if passes(precondition):
                    self.faults.append(Fault(judge, target, str(failure)))
                else:
                    self.skipped.add(f"a peer fails in float, in the check by {judge}")
