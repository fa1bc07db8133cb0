"""Tries Strider on a graph, and finds the first node at which it fails."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from strider_command import Failure, Refusal, Strider, save_arrays

from random_graphs.generate import Case, Drawn
from random_graphs.value import Value


@dataclass(frozen=True)
class Fault:
    culprit: str  # The operator of the first node that fails.
    detail: str
    folder: Path


@dataclass(frozen=True)
class Judge:
    strider: Strider
    modes: Sequence[Sequence[str]]  # The flags of each run.
    strict: bool  # Whether ONNX Runtime's answer is wrong if the reference differs.

    def mismatch(self, actual: np.ndarray, value: Value) -> str | None:
        problem = value.difference(actual, value.array)
        if value.dissent is None:
            return problem and f"{value.name} {problem}, by {value.source}"
        appeal = value.difference(actual, value.dissent)
        if not appeal or not (problem or self.strict):
            return None
        peer = (
            f"by ONNX Runtime it {problem}" if problem else "ONNX Runtime sides with it"
        )
        return f"{value.name} {appeal}, by the reference evaluator; {peer}"

    def problem(self, case: Case, flags: Sequence[str], folder: Path) -> str | None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        path, inputs = folder / "model.onnx", [value.array for value in case.inputs]
        onnx.save(case.model, path)
        try:
            results = self.strider.run(path, inputs, len(case.outputs), folder, flags)
        except Refusal as refusal:
            return f"refused: {refusal}".replace(f"{folder}/", "")
        except Failure as failure:
            return f"crashed: {failure}"
        return next(filter(None, map(self.mismatch, results, case.outputs)), None)

    def fault(self, drawn: Drawn, folder: Path) -> Fault | None:
        """Leaves in `folder` the shortest start of the graph that has the fault."""
        for mode in self.modes:
            flags = (f"--threads={drawn.threads}", *mode)
            if not (whole := self.problem(drawn.case(), flags, folder)):
                continue
            culprit = "a local function" if drawn.as_function else "only sometimes"
            suspects = [(n.op_type, i + 1) for i, n in enumerate(drawn.graph.nodes)]
            for name, count in (*suspects, (culprit, None)):
                case = drawn.case(count)
                if (problem := self.problem(case, flags, folder)) or count is None:
                    detail = " ".join([f"opset {drawn.graph.opset}", *mode])
                    fault = Fault(name, f"{detail}: {problem or whole}", folder)
                    explain(case, fault)
                    return fault
        shutil.rmtree(folder)
        return None


def explain(case: Case, fault: Fault) -> None:
    save_arrays([value.array for value in case.outputs], fault.folder, "expected")
    for i, value in enumerate(case.outputs):
        if value.dissent is not None:
            np.save(fault.folder / f"reference{i}.npy", value.dissent)
    text = f"{fault.detail}\n\n{onnx.printer.to_text(case.model)}\n"
    (fault.folder / "model.txt").write_text(text)
