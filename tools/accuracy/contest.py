"""Quantizes one network in each way, and measures the results.

All that does not depend on Strider is kept in the work folder, and made only once.
"""

import importlib.metadata
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx
import onnx_runtime
import open_vino
import peer_quantizers
from file_cache import cached
from networks import catalog
from strider_command import Failure, Strider, target_flags

from accuracy.tasks import SIZE, Figures, Task


def run_onnxruntime(
    model: Path, samples: np.ndarray, optimize: bool = False
) -> np.ndarray:
    session = onnx_runtime.session(model, optimize=optimize)
    name = session.get_inputs()[0].name
    return np.concatenate([session.run(None, {name: x[None]})[0] for x in samples])


def run_openvino_as_written(model: Path, samples: np.ndarray) -> np.ndarray:
    """Not on its int8 kernels, which saturate on x86 without VNNI."""
    compiled = open_vino.compiled(open_vino.CORE.read_model(model), int8=False)
    for layer in compiled.get_runtime_model().get_ops():
        if layer.rt_info["primitiveType"].astype(str).lower().endswith(("_i8", "_u8")):
            kind = layer.rt_info["layerType"].astype(str)
            if kind in ("Convolution", "Deconvolution", "FullyConnected", "MatMul"):
                raise Failure(f"OpenVINO still runs {layer.friendly_name} in int8")
    return np.concatenate([compiled(x[None])[0] for x in samples])


@dataclass
class Contest:
    task: Task
    folder: Path
    networks: Path  # The cache of the reference networks.

    def make_inputs(self, path: Path) -> None:
        model = onnx.load(catalog.cached(self.task.network, self.networks).model)
        if self.task.batch > 1:
            for port in (*model.graph.input, *model.graph.output):
                batch = port.type.tensor_type.shape.dim[0]
                batch.dim_param = batch.dim_param or "batch"
        onnx.save(model, path)
        calibration, judged = self.task.samples()
        np.save(path.with_name("calibration.npy"), calibration)
        np.save(path.with_name("judged.npy"), judged)

    @cached_property
    def model(self) -> Path:
        name = f"{self.task.network}.onnx"
        return cached(self.folder / "inputs" / name, self.make_inputs)

    @property
    def calibration(self) -> Path:
        return self.model.with_name("calibration.npy")

    @cached_property
    def judged(self) -> np.ndarray:
        return np.load(self.model.with_name("judged.npy"))

    @cached_property
    def exact(self) -> np.ndarray:
        def make(path: Path) -> None:
            np.save(path, run_onnxruntime(self.model, self.judged, optimize=True))

        return np.load(cached(self.folder / "float" / "outputs.npy", make), "r")

    def figures(self, outputs: np.ndarray, weights: Path) -> Figures:
        """A model's files differ only in their extensions."""
        if outputs.shape != self.exact.shape:
            raise Failure(f"{weights} gives {outputs.shape}, not {self.exact.shape}")
        files = weights.parent.glob(f"{weights.stem}.*")
        size = sum(file.stat().st_size for file in files) / self.model.stat().st_size
        return self.task.measure(outputs, self.exact, self.model) | {SIZE: size}

    def in_float(self) -> Figures:
        return self.figures(self.exact, self.model)

    def by_peer(
        self,
        package: str,
        file: str,
        quantize: Callable[[Path, np.ndarray, Path], None],
        run: Callable[[Path, np.ndarray], np.ndarray],
        variant: str = "",
    ) -> Figures:
        def make(path: Path) -> None:
            model = path.with_name(file)
            quantize(self.model, np.load(self.calibration), model)
            path.write_text(json.dumps(self.figures(run(model, self.judged), model)))

        version = importlib.metadata.version(package)
        folder = self.folder / f"{package}{variant}-{version}"
        return dict(json.loads(cached(folder / "figures.json", make).read_text()))

    def by_nncf(self) -> Figures:
        return self.by_peer(
            "nncf", "int8.xml", peer_quantizers.by_nncf, run_openvino_as_written
        )

    def by_nncf_in_onnx(self) -> Figures:
        quantize = peer_quantizers.by_nncf_in_onnx
        return self.by_peer("nncf", "int8.onnx", quantize, run_onnxruntime, "-onnx")

    def by_onnxruntime(self) -> Figures:
        return self.by_peer(
            "onnxruntime",
            "int8.onnx",
            peer_quantizers.by_onnxruntime,
            run_onnxruntime,
        )

    def by_strider(self, strider: Strider, target: str, threads: int) -> Figures:
        """Leaves the file and its report in the folder."""
        model, flags = self.folder / f"for-{target}.onnx", [f"--threads={threads}"]
        report = strider.call(
            *("quantize", self.model, "--data", self.calibration, "-o", model),
            *("--runs=0", *flags, *target_flags(target)),
        )
        (self.folder / f"report-for-{target}.txt").write_text(report)
        batches = np.split(self.judged, len(self.judged) // self.task.batch)
        with tempfile.TemporaryDirectory() as scratch:
            outputs = np.concatenate(
                [strider.run(model, [x], 1, Path(scratch), flags)[0] for x in batches]
            )
        return self.figures(outputs, model)
