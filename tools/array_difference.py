"""Says how an array differs from the one expected."""

import numpy as np


def type_difference(actual: np.ndarray, expected: np.ndarray) -> str | None:
    if (actual.dtype, actual.shape) == (expected.dtype, expected.shape):
        return None
    return (
        f"is {actual.dtype} {list(actual.shape)}"
        f" but should be {expected.dtype} {list(expected.shape)}"
    )


def difference(
    actual: np.ndarray, expected: np.ndarray, rtol: float, atol: float
) -> str | None:
    """None if they agree. NaN equals NaN, and `rtol` applies only to floats."""
    if problem := type_difference(actual, expected):
        return problem
    if expected.dtype.kind == "f":
        close = np.isclose(
            actual.astype(float), expected.astype(float), rtol, atol, equal_nan=True
        )
    elif atol >= 1:
        close = np.abs(actual.astype(np.int64) - expected) <= atol
    else:
        close = actual == expected
    if np.all(close):
        return None
    bad = np.argwhere(~close)
    first = tuple(bad[0].tolist())
    return (
        f"differs in {len(bad)} of {expected.size} values:"
        f" {list(first)} is {actual[first]!s} but should be {expected[first]!s}"
    )


def relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    """In the L2 norm; infinite if the types differ, or a value is not finite."""
    if type_difference(actual, expected):
        return float("inf")
    exact = expected.astype(float)
    error = np.linalg.norm(actual - exact) / max(np.linalg.norm(exact), 1e-300)
    return float(error) if np.isfinite(error) else float("inf")
