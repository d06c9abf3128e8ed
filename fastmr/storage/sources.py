"""The bytes of one input: a stream such as an open file or an iterator, or else a stored file."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Generator, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import IO, Any
from urllib.parse import unquote

from fastmr.errors import JobError, printable
from fastmr.storage import streams

Blocks = Generator[bytes, None, None]  # an empty one is a `streams.PAUSE`

CODECS = ("gz", "zst", "bz2", "xz", "deflate")
# The first bytes of compressed data. A group is named for its codec.
COMPRESSED = (
    rb"(?P<gz>\x1f\x8b\x08)|(?P<zst>\x28\xb5\x2f\xfd|[P-_]\x2a\x4d\x18)"
    rb"|(?P<xz>\xfd7zXZ\0)|(?P<bz2>BZh[1-9]1AY&SY)"
)


class ByteSource:
    """One input. Unless a subclass says otherwise, it is read once, by the caller's thread."""

    size: int | None = None  # as stored; None if that is unknown, and then it has no ranges
    needs_caller_thread = True
    is_decoded = False
    is_live = False  # whether someone waits for its rows; then a slow stream gives what it has
    extension = ""  # that tells how its bytes are stored

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def codec(self) -> str | None:
        """That compressed it."""
        return self.extension if self.extension in CODECS else None

    @property
    def is_one_shot(self) -> bool:
        """Whether reading uses it up. Then nothing is known of its size."""
        return self.needs_caller_thread

    @property
    def can_restart(self) -> bool:
        """Whether `blocks` would now give them from the first."""
        return not self.is_one_shot

    def make_live(self) -> None:
        self.is_live = True

    def blocks(self, size: int) -> Blocks:
        """The stored bytes, about `size` at a time."""
        raise NotImplementedError

    def peek(self, size: int) -> Blocks:
        """The same blocks, for a look after which `blocks` still gives them all."""
        return self.blocks(size)

    def open(self) -> AbstractContextManager[IO[bytes]]:
        """The stored bytes, as a file that can seek."""
        raise JobError(f"{printable(self.name)} is not a file")

    def read_range(self, start: int, end: int) -> bytes:
        """Just these bytes, as they were when the run began."""
        raise NotImplementedError

    def glance(self, start: int, end: int) -> bytes:
        """The same bytes as they are now. Nothing may rest on them before the next `check`."""
        raise NotImplementedError

    def check(self) -> None:
        """Raise if it is no longer what it was when the run began."""


class OpenFile(ByteSource):
    def __init__(self, file: IO[bytes]) -> None:
        name = getattr(file, "name", None)
        super().__init__(name if isinstance(name, str) and name else "<file>")
        self.file = file
        if hasattr(file, "raw"):  # or it may decompress by itself, under the packed file's name
            self.extension = extension_of(self.name)
        if isinstance(file, io.BufferedReader) and name == "<stdin>" and not file.isatty():
            found = re.match(COMPRESSED, file.peek())  # as it has no name to tell its codec
            self.extension = str(found.lastgroup) if found else ""

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return nullcontext(self.file)

    def blocks(self, size: int) -> Blocks:
        yield from streams.file_blocks(self.file, size, self.is_live)


class Lines(ByteSource):
    def __init__(self, name: str, lines: Iterable[Any], is_decoded: bool) -> None:
        super().__init__(name)
        self.lines = iter(lines)
        self.is_decoded = is_decoded

    def blocks(self, size: int) -> Blocks:
        yield from streams.line_blocks(self.lines, size, self.is_live)


class TableSource(ByteSource):
    """A table in memory, which has columns and no bytes."""

    NAME = "<table>"

    def __init__(self, table: Any) -> None:
        super().__init__(self.NAME)
        self.table = table

    def blocks(self, size: int) -> Blocks:
        raise JobError("a Result or a table has columns and no text, so it cannot be read as files")


def extension_of(name: str) -> str:
    _, dot, extension = name.rpartition(".")
    return extension.lower() if dot else ""


def as_name(path: str | os.PathLike[str]) -> str:
    """A `file:` URL is a local path, and gets all that path's safeguards."""
    name = os.fsdecode(path)
    scheme = ":" in name and re.match("(?i)file:(//localhost(?=/)|//|(?=/))", name)
    return unquote(name[scheme.end() :], errors="surrogateescape") if scheme else name


def is_url(name: str) -> bool:
    return "://" in name and re.match(r"[A-Za-z][\w+.:-]*://", name) is not None
