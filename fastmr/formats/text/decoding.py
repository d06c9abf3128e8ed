"""A source's text as UTF-8 blocks, and a look at how it begins."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain

import numpy as np

from fastmr.errors import Advice, Message, Option, RecordError
from fastmr.storage.compression import decompress, decompress_up_to_damage, in_pieces
from fastmr.storage.sources import COMPRESSED, Blocks, ByteSource
from fastmr.storage.streams import PAUSE

NATIVE = ("utf-8", "bytes")  # the encodings that kernels read as they are
HEAD = 512  # bytes, among which a file that is no text shows it before any line break

_UTF16 = re.compile(rb"\xff\xfe|\xfe\xff|(?:[\t\n\r -~]\0){4}|(?:\0[\t\n\r -~]){4}")
# The first bytes of what is no text. A group is named for its kind, or else for its codec.
_SIGNATURES = re.compile(
    rb"""(?P<archive> PK\x03\x04 | PK\x05\x06 | 7z\xbc\xaf | Rar!\x1a\x07 | \xd0\xcf\x11\xe0
                    | .{257}ustar[\0 ] )
       | (?P<compressed> %b )
       | (?P<parquet> PAR1\x15 )
       | (?P<lz4> \x04\x22\x4d\x18 | \x02\x21\x4c\x18 )
       | (?P<snappy> \xff\x06\0\0sNaPpY | \x82SNAPPY\0 )
       | (?P<lzo> \x89LZO\0 ) | (?P<lzma> \x5d\0\0\x80\0 ) | (?P<lz> LZIP\x01 ) | (?P<Z> \x1f\x9d )
    """
    % COMPRESSED,
    re.VERBOSE | re.DOTALL,
)
_ARCHIVES = ("zip", "tar", "tgz", "tbz", "tbz2", "txz", "tzst", "7z", "rar")
_OTHER_CODECS = ("lz4", "snappy", "lzo", "lzo_deflate", "lzma")
_CODECS_OR_TEXT = ("br", "lz", "sz", "z")  # as in the log example.com.br, or the prices 000001.sz
_EXTENSIONS = frozenset(_ARCHIVES + _OTHER_CODECS + _CODECS_OR_TEXT)
_ADVICE = {
    "archive": "an archive or a workbook: unpack it, or save it as CSV",
    "compressed": "compressed data: give it its extension, such as .gz, or unpack it",
    "parquet": Message(
        "Parquet: read it with {}",
        Advice("format=parquet()", "--format parquet, if the job takes it"),
    ),
}


def is_range_readable(source: ByteSource, encoding: str) -> bool:
    """Whether any range of the source can be read as it is."""
    return source.size is not None and encoding in NATIVE and not source.codec


def text_blocks(source: ByteSource, stored: Blocks, encoding: str, size: int) -> Blocks:
    """The text in a source's stored blocks, about `size` bytes at a time."""
    with closing(stored):
        blocks = _unpacked(source, stored, size)
        if encoding in NATIVE or source.is_decoded:
            yield from blocks
        else:
            prefix = FilePrefix(source.name, blocks)
            refuse_packed(source, prefix)
            yield from _transcode(chain([prefix.text], prefix.rest()), encoding, source.name)


def _unpacked(source: ByteSource, stored: Blocks, size: int) -> Iterator[bytes]:
    def again() -> Blocks | None:
        return source.blocks(size) if source.can_restart else None

    if not source.codec:
        return stored
    if source.is_live:  # a limit may lie just before the damage
        return decompress_up_to_damage(stored, source.codec, size, source.name, again)
    return decompress(stored, source.codec, size, source.name)


def _transcode(blocks: Iterable[bytes], encoding: str, name: str) -> Iterator[bytes]:
    """All the text before a fault comes before its error."""
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    for block in chain(in_pieces(blocks), [None]):
        text, fault = _decoded(decoder, block)
        line += int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
        if text or block == PAUSE:
            yield text
        if fault:
            reason = getattr(fault, "reason", fault)
            problem = Message("the text is not in {} ({})", Option("encoding", encoding), reason)
            raise RecordError(name, line, problem)


def _decoded(
    decoder: codecs.IncrementalDecoder, block: bytes | None
) -> tuple[bytes, UnicodeError | None]:
    """A block's text up to its first fault, if it has one. None stands for the end."""
    state = decoder.getstate()
    try:
        return decoder.decode(block or b"", final=block is None).encode(), None
    except UnicodeEncodeError as error:  # half of a surrogate pair
        return error.object[: error.start].encode(), error
    except UnicodeError as error:
        if not (block and isinstance(error, UnicodeDecodeError)):
            return b"", error
        decoder.setstate(state)
        sound = max(len(block) - (len(error.object) - error.start), 0)
        text, earlier = _decoded(decoder, block[:sound]) if sound else (b"", None)
        return text, earlier or error


class FilePrefix:
    """The start of a text. It is empty at first, and grows until it answers what is asked of it.

    It may hold more than was asked for, by chance, and nothing may depend on that. A text that
    cannot be read to its end seems to end with its last whole line, and `rest` raises the fault.
    """

    def __init__(self, name: str, blocks: Iterator[bytes]) -> None:
        self.name, self._blocks = name, blocks
        self.text, self.is_all = b"", False
        self.fault: Exception | None = None

    def grow_to(self, size: int) -> None:
        blocks, length = [self.text], len(self.text)
        try:
            while length < size and not self.is_all:
                block = next(self._blocks, None)
                self.is_all = block is None
                blocks.append(block or b"")
                length += len(blocks[-1])
            self.text = b"".join(blocks)
        except Exception as error:
            text = b"".join(blocks)
            self.text = text[: max(text.rfind(b"\n"), text.rfind(b"\r")) + 1]
            self.is_all, self.fault = True, error

    def rest(self) -> Iterator[bytes]:
        """The blocks after `text`."""
        if self.fault:
            raise self.fault
        yield from self._blocks

    def first_line(self, most: int) -> bytes:
        """Up to and with the first LF, which is all that a slow pipe may have sent."""
        while (end := self.text.find(b"\n", 0, most)) < 0 and len(self.text) < most:
            if self.is_all:
                break
            self.grow_to(len(self.text) + 1)
        return self.text[: end + 1 or most]

    @property
    def bom(self) -> int:
        text = self.text if len(self.text) >= 3 else self.first_line(3)
        return 3 if text.startswith(codecs.BOM_UTF8) else 0

    def after_lines(self, count: int) -> int:
        """The offset that follows the first `count` lines."""
        if not count:
            return self.bom
        bom = self.bom
        lines = re.compile(rb"(?:[^\r\n]*+(?:\r\n|\n|\r(?=[^\n]))){%d}+" % count)
        while not (found := lines.match(self.text, bom)) and not self.is_all:
            self.grow_to(2 * len(self.text))
        return found.end() if found else len(self.text)

    def lines_before(self, offset: int) -> int:
        text = self.text[:offset]
        return text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")


def refuse_utf16(prefix: FilePrefix) -> None:
    """It may pass for UTF-8."""
    if len(prefix.text) < 8:  # a slow pipe is waited for only if it has sent a NUL
        prefix.grow_to(2)
        prefix.grow_to(8 if b"\0" in prefix.text[:2] else 0)
    if _UTF16.match(prefix.text):
        advice = Message("UTF-16, not UTF-8: pass {}", Option("encoding", "utf-16"))
        raise RecordError(prefix.name, 1, "the file looks like " + advice)


def refuse_packed(source: ByteSource, prefix: FilePrefix) -> None:
    """Some of these would pass for text, and of the rest an error would blame the encoding."""
    if not source.is_decoded and (kind := _packing(source.extension, prefix.first_line(HEAD))):
        unread = f".{kind} data, which fastmr does not read: unpack it, or use .gz or .zst"
        raise RecordError(prefix.name, 1, "the file looks like " + _ADVICE.get(kind, unread))


def _packing(extension: str, head: bytes) -> str | None:
    if extension in _EXTENSIONS and not (extension in _CODECS_OR_TEXT and _is_text(head)):
        return "archive" if extension in _ARCHIVES else extension
    found = _SIGNATURES.match(head)
    return found.lastgroup if found else None


def _is_text(line: bytes) -> bool:
    """Whether it starts as UTF-8 with no control characters."""
    return not re.search("[\0-\x08\x0e-\x1a\ufffd]", line.decode(errors="replace")[:100])
