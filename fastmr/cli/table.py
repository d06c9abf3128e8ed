"""Rows as an aligned table, for a terminal."""

from __future__ import annotations

import io
import json
import re
import sys
from collections.abc import Sequence
from contextlib import suppress

from fastmr.errors import printable
from fastmr.output.preview import CELL_LENGTH, aligned, width_of

ROWS = 1000  # that are measured together
HELD = 1 << 20  # bytes of rows that may wait for that

_NUMBER = re.compile(r"([-+]?[\d.]+(e[-+]?\d+)?)?")


class Table:
    """A stream that takes JSON Lines, since those name their columns and can hold any text.

    Rows are printed a block at a time, so a column widens if later ones need it. No cell is cut.
    """

    def __init__(self, is_live: bool) -> None:
        self._is_live = is_live
        self._rows: list[dict[str, str]] = []
        self._held, self._rest = 0, b""
        self._widths: dict[str, int] = {}
        self._is_numeric: list[bool] = []

    def write(self, data: bytes | memoryview) -> int:
        lines, self._rest = io.BytesIO(self._rest + data), b""
        for line in lines:
            if not line.endswith(b"\n"):
                self._rest = line
                break
            self._rows.append(_cells(line))
            self._held += len(line)
            if len(self._rows) == ROWS or self._held > HELD:
                self._print()
        if self._is_live:
            self._print()
        return len(data)

    def finish(self, names: Sequence[str], total: int) -> None:
        self._print(() if total else names)
        print(f"({total:,} row{'s' * (total != 1)})", flush=True)

    def _print(self, names: Sequence[str] = ()) -> None:
        rows, self._rows, self._held = self._rows, [], 0
        names = list(dict.fromkeys([*self._widths, *names, *(n for row in rows for n in row)]))
        cells = [[row.get(name, "") for name in names] for row in rows]
        header, has_new_names = [*map(printable, names)], len(names) > len(self._widths)
        for name, column in zip(names, zip(header, *cells)):
            widest = min(max(map(width_of, column)), CELL_LENGTH)
            self._widths[name] = max(self._widths.get(name, 0), widest)
        widths = list(self._widths.values())
        if has_new_names:  # at first, and where JSON records bring other keys
            self._is_numeric = [all(_NUMBER.fullmatch(r.get(n, "")) for r in rows) for n in names]
            cells[:0] = header, ["-" * width for width in widths]
        sys.stdout.writelines(aligned(row, widths, self._is_numeric) + "\n" for row in cells)
        sys.stdout.flush()


def _cells(line: bytes) -> dict[str, str]:
    """A JSON record that is passed on as it was read may be no valid object."""
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line), dict):
            return {name: printable(_text(value)) for name, value in record.items()}
    return {"line": printable(line.rstrip().decode(errors="backslashreplace"))}


def _text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
