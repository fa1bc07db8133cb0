#!/usr/bin/env python3
"""Stores outputs of PyTorch's quantized convolution in tests/quant/golden.

Needs NumPy and an x86 build of PyTorch 2.10. Activations stay at or below 127,
since beyond that its fbgemm engine saturates on AVX2. Each case is a folder:

  input, weights        uint8 and int8, NCHW
  channels              three rows: weight scale, weight zero point, bias
  settings              stride, padding, dilation (two values each), groups, input
                        scale and zero point, output scale and zero point, and
                        whether the weights are quantized per channel
  conv2d, conv2d_relu   the outputs
"""

import dataclasses
import pathlib

import numpy as np
import torch

GOLDEN = pathlib.Path(__file__).resolve().parent.parent / "tests/quant/golden"


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    input: tuple[int, int, int, int]
    weights: tuple[int, int, int, int]
    stride: tuple[int, int] = (1, 1)
    padding: tuple[int, int] = (0, 0)
    dilation: tuple[int, int] = (1, 1)
    per_channel: bool = True
    affine_weights: bool = False
    # Puts every output beside a half, where the order of operations shows.
    near_ties: bool = False


CASES = [
    Case("pointwise", (2, 40, 7, 7), (36, 40, 1, 1)),
    Case(
        "pointwise_per_tensor",
        (1, 33, 9, 8),
        (20, 33, 1, 1),
        stride=(2, 2),
        per_channel=False,
    ),
    Case("general", (1, 16, 10, 10), (24, 16, 3, 3), padding=(1, 1)),
    Case("dilated", (1, 6, 12, 13), (17, 6, 3, 2), (1, 2), (2, 1), (2, 3)),
    Case("stem", (1, 3, 24, 24), (32, 3, 7, 7), stride=(2, 2), padding=(3, 3)),
    Case("small_group", (1, 32, 9, 9), (32, 4, 3, 3), padding=(1, 1)),
    Case("depthwise", (1, 24, 11, 11), (24, 1, 3, 3), padding=(1, 1)),
    Case(
        "affine_weights",
        (1, 10, 8, 8),
        (18, 5, 3, 3),
        padding=(1, 1),
        affine_weights=True,
    ),
    Case("ties_pointwise", (1, 8, 10, 10), (40, 8, 1, 1), near_ties=True),
    Case("ties_general", (1, 5, 10, 10), (33, 5, 3, 3), padding=(1, 1), near_ties=True),
]


def make(case: Case, random: np.random.Generator) -> dict[str, np.ndarray]:
    channels = case.weights[0]
    groups = case.input[1] // case.weights[1]
    x_scale = np.float32(random.uniform(0.01, 0.05))
    w_scales = random.uniform(0.004, 0.01, channels).astype(np.float32)
    if not case.per_channel:
        w_scales[:] = w_scales[0]
    w_zeros = random.integers(-20, 21, channels) * case.affine_weights
    if case.near_ties:
        x, x_zero = random.integers(0, 8, case.input), 3
        w = random.integers(-3, 4, case.weights)
        y_scale = x_scale * w_scales[0]
        w_scales = w_scales[0] + np.spacing(w_scales[0]) * random.integers(
            -1, 2, channels
        )
        bias = y_scale * (random.integers(-20, 20, channels) + 0.5)
    else:
        x, x_zero = random.integers(0, 128, case.input), int(random.integers(40, 90))
        w = random.integers(-128, 128, case.weights)
        y_scale = np.float32(x_scale * 0.4 * np.sqrt(w[0].size))
        bias = y_scale * random.uniform(-30, 30, channels)
    y_zero = int(random.integers(100, 150))
    table = np.array([w_scales, w_zeros, bias], np.float32)
    x, w = x.astype(np.uint8), w.astype(np.int8)

    if case.per_channel:
        qw = torch._make_per_channel_quantized_tensor(
            torch.from_numpy(w),
            torch.from_numpy(table[0]).double(),
            torch.from_numpy(w_zeros),
            0,
        )
    else:
        qw = torch._make_per_tensor_quantized_tensor(
            torch.from_numpy(w), float(table[0, 0]), 0
        )
    qx = torch._make_per_tensor_quantized_tensor(
        torch.from_numpy(x), float(x_scale), x_zero
    )
    ops = torch.ops.quantized
    packed = ops.conv2d_prepack(
        qw, torch.from_numpy(table[2]), case.stride, case.padding, case.dilation, groups
    )
    geometry = [*case.stride, *case.padding, *case.dilation, groups]
    settings = [*geometry, x_scale, x_zero, y_scale, y_zero, case.per_channel]
    return {
        "input": x,
        "weights": w,
        "channels": table,
        "settings": np.array(settings, np.float32),
        **{
            name: getattr(ops, name)(qx, packed, float(y_scale), y_zero)
            .int_repr()
            .numpy()
            for name in ("conv2d", "conv2d_relu")
        },
    }


def main() -> None:
    torch.backends.quantized.engine = "fbgemm"
    for seed, case in enumerate(CASES):
        folder = GOLDEN / case.name
        folder.mkdir(parents=True, exist_ok=True)
        for name, array in make(case, np.random.default_rng(seed)).items():
            np.save(folder / f"{name}.npy", np.ascontiguousarray(array))
    print(f"Wrote {len(CASES)} cases from PyTorch {torch.__version__} to {GOLDEN}")


if __name__ == "__main__":
    main()
