"""The first rows of a result, for a terminal or a notebook. Users' text is always escaped."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from fastmr.errors import printable

ROWS = 10
CELL_LENGTH = 60


class Preview(NamedTuple):
    names: Sequence[str]
    is_numeric: Sequence[bool]
    rows: Sequence[Sequence[bytes | None]]
    total: int

    def cells(self) -> list[list[str]]:
        """The header, then each row."""
        header = [name.encode(errors="backslashreplace") for name in self.names]
        return [[_cell(value) for value in row] for row in (header, *self.rows)]

    @property
    def summary(self) -> str:
        shown = f", the first {len(self.rows)} shown" if len(self.rows) < self.total else ""
        shown = shown if self.rows or not self.total else ", in the output"
        return f"{self.total:,} row{'s' * (self.total != 1)}{shown}"

    def as_text(self) -> str:
        header, *rows = cells = self.cells()
        widths = [max(map(width_of, column)) for column in zip(*cells)]
        rule = ["-" * width for width in widths]
        lines = [aligned(row, widths, self.is_numeric) for row in (header, rule, *rows)]
        return "\n".join([*lines, f"({self.summary})"])

    def as_html(self) -> str:
        import html

        def row(tag: str, cells: list[str]) -> str:
            sides = ["right" if is_numeric else "left" for is_numeric in self.is_numeric]
            tagged = (
                f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                for cell, side in zip(cells, sides)
            )
            return f"<tr>{''.join(tagged)}</tr>"

        header, *rows = self.cells()
        body = "".join(row("td", cells) for cells in rows)
        return (  # the classes keep MathJax from typesetting text between dollar signs
            f'<table class="tex2jax_ignore mathjax_ignore"><thead>{row("th", header)}</thead>'
            f"<tbody>{body}</tbody></table><p>{self.summary}</p>"
        )


def _cell(value: bytes | None) -> str:
    text = printable((value or b"")[: 4 * CELL_LENGTH + 4].decode(errors="backslashreplace"))
    return text if len(text) <= CELL_LENGTH else text[: CELL_LENGTH - 1] + "…"


def aligned(cells: Sequence[str], widths: Sequence[int], is_numeric: Sequence[bool]) -> str:
    return "  ".join(map(_padded, cells, widths, is_numeric)).rstrip()


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def _padded(text: str, width: int, to_the_right: bool) -> str:
    padding = " " * (width - width_of(text))
    return padding + text if to_the_right else text + padding
