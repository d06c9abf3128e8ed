"""Turn numpy columns into text with no Python per row.

A column is an array of fixed-width bytes. NULs pad it at either end, and `paste` drops them.
"""

import numpy as np


def paste(*parts: np.ndarray | bytes) -> bytes:
    """Row after row of the parts side by side. A plain `bytes` is repeated in every row."""
    columns = np.broadcast_arrays(*parts)
    rows = np.empty(len(columns[0]), [("", column.dtype) for column in columns])
    for name, column in zip(rows.dtype.names, columns):
        rows[name] = column
    return rows.tobytes().translate(None, b"\0")


def decimal(numbers: np.ndarray, zero_fill: int = 1) -> np.ndarray:
    """Whole numbers from 0 up, with at least `zero_fill` digits."""
    width = max(zero_fill, len(str(numbers.max())))
    digits = np.empty((len(numbers), width), np.uint8)
    for place in range(width):
        rest = numbers // 10
        digit = numbers - rest * 10 + ord("0")
        digits[:, -1 - place] = digit if place < zero_fill else digit * (numbers > 0)
        numbers = rest
    return digits.view(f"S{width}").ravel()


def column(texts) -> np.ndarray:
    return np.array([text.encode() for text in texts])


def calendar(first_year: int, last_year: int, spelling: str) -> np.ndarray:
    """Every day of those years."""
    days = np.arange(str(first_year), str(last_year + 1), dtype="datetime64[D]")
    return column(day.strftime(spelling) for day in days.tolist())


def clock() -> np.ndarray:
    """Every second of a day."""
    return column(f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}" for s in range(86_400))
