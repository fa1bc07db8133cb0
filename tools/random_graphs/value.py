"""A tensor of a random graph, with the result expected and how far to trust it."""

from dataclasses import dataclass, field

import numpy as np
from array_difference import difference

# A result may be off by this many times what the shadows are.
MARGIN = 8


class Redraw(Exception):
    """What was drawn is invalid, or too sensitive to rounding to test anything."""


@dataclass(eq=False)
class Value:
    name: str
    array: np.ndarray
    # What it becomes when all rounded results before it get a little noise. None for
    # a tensor on which right implementations agree bit for bit.
    shadows: list[np.ndarray] = field(default_factory=list)
    steps: int = 0  # How far a requantized integer may be off.
    # The reference evaluator's result, where it is not ONNX Runtime's.
    dissent: np.ndarray | None = None
    source: str = ""  # Who computed `array`.

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> str:
        return str(self.array.dtype)

    @property
    def is_settled(self) -> bool:
        """Whether later nodes can build on it."""
        return self.dissent is None and not self.steps and self.dtype != "float16"

    @property
    def spread(self) -> float:
        gaps = [np.abs(shadow.astype(float) - self.array) for shadow in self.shadows]
        return float(np.max(gaps, initial=0))

    def difference(self, actual: np.ndarray, expected: np.ndarray) -> str | None:
        return difference(actual, expected, 0, self.steps + MARGIN * self.spread)
