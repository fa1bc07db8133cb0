"""Detectors' operators: sampling at coordinates, and sizes that depend on the data."""

import numpy as np

from random_graphs.graph import Graph, Recipe
from random_graphs.tensors import (
    ANY,
    FLOAT,
    RANKS,
    convolved,
    shaped,
    tensor,
    uniform,
)


def non_zero(g: Graph, op: str) -> None:
    x = tensor(g, ANY, RANKS)
    if x.dtype in FLOAT and g.chance(0.7):
        x = g.add("Greater", x, np.float32(g.pick(0, 1, 99)))
    found = g.add(op, x)
    if g.chance(0.4):  # PyTorch's x[mask].
        g.add_last("GatherND", shaped(g, x.shape), g.add("Transpose", found))


def suppress(g: Graph, op: str) -> None:
    batch, classes, count = g.integer(1, 2), g.integer(1, 3), g.integer(1, 20)
    centered = g.flag()
    centers, sizes = (uniform(g, [batch, count, 2], 2, 6) for _ in range(2))
    # Any two opposite corners may be given.
    half = sizes / 2 * g.random.choice(np.float32([1, 1, 1, -1]), sizes.shape)
    pair = (centers, sizes) if centered else (centers - half, centers + half)
    boxes = g.input(np.concatenate(pair, -1))
    scores = g.input(uniform(g, [batch, classes, count], 0, 1))
    if g.chance(0.5):
        scores = g.add("Sigmoid", convolved(g, scores.shape, "float32"))
    limits = (
        g.maybe([g.pick(0, 1, 3, 100, 2**63 - 1)], 0.95),
        g.maybe(uniform(g, [1], 0.1, 0.7), 0.9),
        g.maybe(uniform(g, [1], 0, 1)),
    )
    (kept,) = g.add_last(op, boxes, scores, *limits, center_point_box=centered)
    if kept.is_settled and g.chance(0.5):
        g.add_last("Gather", boxes, g.add("Gather", kept, np.int64(2), axis=1), axis=1)


def roi_align(g: Graph, op: str) -> None:
    x, count, scale = tensor(g, FLOAT, (4,)), g.integer(1, 3), g.pick(None, 0.5, 0.25)
    corners = np.sort(uniform(g, [count, 2, 2], -0.2, 1.2), 1) * x.shape[:1:-1]
    g.add_last(
        op,
        *(x, np.float32(corners.reshape(-1, 4) / (scale or 1))),
        g.integers(0, x.shape[0] - 1, count),
        mode=g.pick(None, "avg", "max"),
        output_height=g.maybe(g.integer(1, 3), 0.9),
        output_width=g.maybe(g.integer(1, 3), 0.9),
        sampling_ratio=g.maybe(g.integer(0, 3)),
        spatial_scale=scale,
        coordinate_transformation_mode=g.pick(None, "half_pixel", "output_half_pixel"),
    )


def grid_sample(g: Graph, op: str) -> None:
    x = tensor(g, FLOAT, (4, 4, 4, 5) if g.opset >= 20 else (4,))
    axes, prefix = x.rank - 2, "bi" * (g.opset < 20)
    reach = g.pick(1.0, 1.3, 3.0)
    g.add_last(
        op,
        x,
        g.input(uniform(g, [x.shape[0], *g.integers(1, 3, axes), axes], -reach, reach)),
        mode=g.pick(
            None, "nearest", f"{prefix}linear", *[f"{prefix}cubic"] * (axes == 2)
        ),
        padding_mode=g.pick(None, "zeros", "border", "reflection"),
        align_corners=g.flag(),
    )


RECIPES: dict[str, Recipe] = {
    "NonZero": non_zero,
    "NonMaxSuppression": suppress,
    "RoiAlign": roi_align,
    "GridSample": grid_sample,
}
