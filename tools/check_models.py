#!/usr/bin/env python3
"""Checks Strider on torchvision's families, as both of PyTorch's exporters write them.

    tools/check_models.py --strider bazel-bin/cli/strider --models DIR [NAME...]

The MACs must be exact, and the outputs within a relative L2 error of 1e-4 of
ONNX Runtime's. Models that DIR lacks are exported into it. Needs numpy and
onnxruntime, and for exporting what export_torchvision.py does.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx_runtime
from array_difference import relative_error
from strider_command import Failure, Strider, argument_parser

TOLERANCE = 1e-4
TIMEOUT_SECONDS = 600

# At batch 1, without auxiliary heads.
MACS = {
    "alexnet": 714188480,
    "vgg11_bn": 7609090048,
    "resnet18": 1814073344,
    "resnet50": 4089184256,
    "resnext50_32x4d": 4230479872,
    "squeezenet1_1": 349151936,
    "densenet121": 2834161664,
    "googlenet": 1498376192,
    "inception_v3": 5713216096,
    "shufflenet_v2_x1_0": 144907992,
    "mobilenet_v2": 300774272,
    "mobilenet_v3_small": 56510400,
    "mnasnet1_0": 314415872,
    "efficientnet_b0": 385814752,
    "regnet_y_400mf": 401842848,
    "convnext_tiny": 4455531264,
}


def check(strider: Strider, path: Path, macs: int) -> tuple[bool, str]:
    report = json.loads(strider.call("profile", path, "--format", "json"))
    counted = report["models"][0]["total"]["macs"]

    session = onnx_runtime.session(path)
    (port,) = session.get_inputs()
    images = np.random.default_rng(0).standard_normal((2, *port.shape), np.float32)
    expected, other = (session.run(None, {port.name: x})[0] for x in images)
    with tempfile.TemporaryDirectory() as folder:
        (actual,) = strider.run(path, images[:1], 1, Path(folder), flags=())
    error = relative_error(actual, expected)
    # A model that ignores its input would agree whatever its layers computed.
    sensitivity = relative_error(other, expected)
    passed = counted == macs and error <= TOLERANCE and sensitivity > 100 * TOLERANCE
    return passed, (
        f"MACs {counted:>10} of {macs:>10}  error {error:.1e}"
        f"  (another image: {sensitivity:.1e})"
    )


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default, all")
    parser.add_argument("--models", type=Path, required=True, metavar="DIR")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in MACS]:
        sys.exit(f"unknown: {', '.join(unknown)}; choose from {', '.join(MACS)}")

    strider = Strider(args.strider, TIMEOUT_SECONDS)
    failures = 0
    for name in args.names or MACS:
        for exporter in ("dynamo", "torchscript"):
            path = args.models / exporter / f"{name}.onnx"
            try:
                if not path.exists():
                    script = Path(__file__).with_name("export_torchvision.py")
                    flags = (f"--exporter={exporter}", f"--output-dir={path.parent}")
                    command = (sys.executable, script, name, *flags)
                    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
                passed, detail = check(strider, path, MACS[name])
            except (Failure, subprocess.CalledProcessError) as error:
                passed, detail = False, str(error)
            failures += not passed
            verdict = "ok" if passed else "FAILED"
            print(f"{name:<20}{exporter:<13}{verdict:<8}{detail}", flush=True)
    sys.exit(f"{failures} failed" if failures else 0)


if __name__ == "__main__":
    main()
