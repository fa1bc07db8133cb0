"""How well a batch of outputs agrees with the float model's, or with the truth."""

from collections.abc import Sequence

import numpy as np

TEXT_THRESHOLD = 0.3  # Above this, PP-OCR takes a pixel for text.


def sqnr(actual: np.ndarray, exact: np.ndarray) -> float:
    """In decibels, over the whole batch."""
    signal = noise = np.float64(0)
    for got, wanted in zip(actual, exact, strict=True):
        signal += np.square(wanted, dtype=float).sum()
        noise += np.square(got - wanted, dtype=float).sum()
    with np.errstate(divide="ignore"):
        return float(10 * np.log10(signal / noise))


def top1_agreement(actual: np.ndarray, exact: np.ndarray) -> float:
    return float(100 * np.mean(actual.argmax(1) == exact.argmax(1)))


def text_iou(actual: np.ndarray, exact: np.ndarray) -> float:
    got, wanted = actual > TEXT_THRESHOLD, exact > TEXT_THRESHOLD
    return float(100 * np.sum(got & wanted) / np.sum(got | wanted))


def lines_right(
    scores: np.ndarray, texts: Sequence[str], characters: Sequence[str]
) -> float:
    """By greedy CTC decoding. Class 0 is the blank, and the last is a space."""
    alphabet = ["", *characters, " "]
    right = 0
    for best, text in zip(scores.argmax(-1), texts, strict=True):
        changes = best[np.diff(best, prepend=-1) != 0]
        right += "".join(alphabet[index] for index in changes).strip() == text
    return 100 * right / len(texts)
