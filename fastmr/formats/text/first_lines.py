"""A look at a text's first lines, from which a job may choose its format."""

from __future__ import annotations

import re
from dataclasses import dataclass

from fastmr.core.settings import KIB, Settings
from fastmr.formats.text import splits
from fastmr.formats.text.decoding import FilePrefix
from fastmr.formats.text.lines import LineFormat
from fastmr.formats.text.splits import FileStart
from fastmr.storage.sources import ByteSource

MOST_LINES = 100
MOST_BYTES = 16 * KIB

_PADDING = re.compile(rb"[\0\r\n]*")  # rotating a log can leave a long run of NULs


def read_first_lines(source: ByteSource, settings: Settings) -> list[str]:
    """Those that are not blank. A line is cut short only if it is the first."""
    if not source.is_one_shot:  # whose blocks keep this size for the whole run
        settings = settings._replace(split_size=MOST_BYTES)
    start, prefix = _PaddedLines().peek(source, settings)
    lines = prefix.text[start.offset : start.offset + MOST_BYTES].splitlines()
    if len(prefix.text) > start.offset + MOST_BYTES and len(lines) > 1:
        lines.pop()
    return [line.decode(errors="replace") for line in lines if line.strip()][:MOST_LINES]


def read_start(source: ByteSource, settings: Settings, size: int) -> bytes:
    """Up to `size` bytes of its text. A live stream gives what has come with its first line."""
    _, prefix = _Start(size, waits=not source.is_live).peek(source, settings)
    return prefix.text[:size]


@dataclass(frozen=True)
class _Start(LineFormat):
    size: int
    waits: bool

    def sniff(self, prefix: FilePrefix) -> FileStart:
        if self.waits:
            prefix.grow_to(self.size)
        prefix.first_line(self.size)
        return FileStart()


class _PaddedLines(LineFormat):
    def sniff(self, prefix: FilePrefix) -> FileStart:
        """Find where the text begins, and read well past that."""
        start = prefix.bom
        while True:
            padding = _PADDING.match(prefix.text, start)
            start = padding.end() if padding else start
            if prefix.is_all or len(prefix.text) > min(start + MOST_BYTES, splits.RECORD_LIMIT):
                return FileStart(start)
            prefix.grow_to(2 * start + MOST_BYTES + 1)
