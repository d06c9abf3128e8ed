"""Reads and writes compressed data. A codec is named by its file extension."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

from fastmr.errors import InputError, printable
from fastmr.storage.streams import PAUSE

if TYPE_CHECKING:
    from fastmr.core.ordered_pool import OrderedPool

MEMBER_SIZE = 1 << 20
PIECE = 64 << 10  # bytes that are decoded at a time, and within which damage is sought
# The zeros that may come between two members, and after the last. More may stand for lost data.
MOST_PADDING = {"gz": (0, 4095), "xz": (28, 4095)}


class DamagedDataError(InputError):
    """A decompressor has refused its input, and dropped the text that it had not yet returned."""


def decompress(blocks: Iterable[bytes], codec: str, size: int, name: str) -> Iterator[bytes]:
    """Every member, up to `size` bytes at a time. Pauses are passed on.

    The standard library's readers take a damaged second member for rubbish, and drop it.
    """
    new_member, member, held = _decompressor(codec), None, b""
    between, after = MOST_PADDING.get(codec, (0, 0))
    zeros, is_empty = 0, True
    for stored in blocks:
        if not stored:
            yield PAUSE
        block, held = held + stored, b""
        while block or (member and not member.needs_input):
            if member is None:
                zeros += len(block) - len(block := block.lstrip(b"\0"))
                if zeros > (0 if is_empty else between if block else after):
                    raise InputError(f"{printable(name)} is damaged: it has zeros for {codec} data")
                if not block or (codec == "gz" and _ends_in_gzip_header(block)):
                    held = block
                    break
                member, zeros, is_empty = new_member(), 0, False
            try:
                text, block = member.decompress(block, size), b""
            except Exception as error:
                raise DamagedDataError(
                    f"{printable(name)} is damaged, or not {codec}: {error}"
                ) from None
            if member.eof:
                block, member = member.unused_data, None
            if text:
                yield text
    if member is not None or held:
        raise InputError(f"{printable(name)} is cut short: its {codec} data does not end")
    if is_empty:
        raise InputError(f"{printable(name)} is empty, as no whole {codec} file is")


def decompress_up_to_damage(
    blocks: Iterable[bytes],
    codec: str,
    size: int,
    name: str,
    again: Callable[[], Iterable[bytes] | None],
) -> Iterator[bytes]:
    """As `decompress`, but all the text before any damage comes before the error.

    That takes a second reading, if `again` can give one, which nears the damage byte by byte.
    """
    sound = given = 0  # bytes that went in without harm, and that came out

    def pieces() -> Iterator[bytes]:
        nonlocal sound
        for piece in in_pieces(blocks):
            yield piece
            sound += len(piece)

    try:
        for text in decompress(pieces(), codec, size, name):
            given += len(text)
            yield text
    except DamagedDataError:
        if (anew := again()) is not None:
            yield from _after(decompress(in_pieces(anew, sound), codec, PIECE, name), given, size)
        raise


def in_pieces(blocks: Iterable[bytes], singly_from: float = math.inf) -> Iterator[bytes]:
    """Pieces of the blocks, small enough for the cache. From an offset on, each is one byte."""
    offset = 0
    for block in blocks:
        start = 0
        while True:
            ahead = singly_from - offset
            piece = block[start : start + int(min(max(ahead, 1), PIECE))]
            yield piece
            start, offset = start + len(piece), offset + len(piece)
            if start == len(block):
                break


def _after(texts: Iterator[bytes], skipped: int, size: int) -> Iterator[bytes]:
    """All that follows the first bytes and precedes the damage, `size` bytes or so at a time."""
    held = bytearray()
    with suppress(DamagedDataError):
        for text in texts:
            held += text[skipped:]
            skipped = max(skipped - len(text), 0)
            if len(held) >= size:
                yield bytes(held)
                held.clear()
    if held:
        yield bytes(held)


def _ends_in_gzip_header(start: bytes) -> bool:
    """isal loses its place in a header that comes in pieces."""
    if not b"\x1f\x8b".startswith(start[:2]) or len(start) > MEMBER_SIZE:
        return False
    if len(start) < 12:
        return True
    has_checksum, has_extra, has_name, has_comment = (start[3] >> bit & 1 for bit in range(1, 5))
    end = 10 + has_extra * (2 + int.from_bytes(start[10:12], "little"))
    for _ in range(has_name + has_comment):
        end = start.find(0, end) + 1 or len(start)
    return end + 2 * has_checksum >= len(start)


def _decompressor(codec: str) -> Callable[[], Any]:
    if codec == "zst":
        window = _zstd().DecompressionParameter.window_log_max  # by default, too low for --long
        return partial(_zstd().ZstdDecompressor, options={window: window.bounds()[1]})
    if codec == "bz2":
        import bz2

        return bz2.BZ2Decompressor
    if codec == "xz":
        import lzma

        return lzma.LZMADecompressor
    from isal import igzip_lib

    wrapper = igzip_lib.DECOMP_GZIP if codec == "gz" else igzip_lib.DECOMP_ZLIB
    return partial(igzip_lib.IgzipDecompressor, flag=wrapper)


def _zstd() -> ModuleType:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


class Compressor:
    """Compresses members of a fixed size in parallel, so the bytes don't depend on the writes."""

    def __init__(self, write: Callable[[bytes], object], codec: str, pool: OrderedPool) -> None:
        self._write, self._compress, self._pool = write, _compressor(codec), pool
        self._text = bytearray()
        self._is_empty = True

    def write(self, text: bytes | memoryview) -> None:
        self._text += text
        while len(self._text) >= MEMBER_SIZE:
            self._submit()

    def finish(self) -> None:
        """The last members are written when the pool gets to them."""
        if self._text or self._is_empty:
            self._submit()

    def _submit(self) -> None:
        member, self._is_empty = self._text[:MEMBER_SIZE], False
        del self._text[:MEMBER_SIZE]
        self._pool.submit(partial(self._compress, member), len(member), self._write)


def _compressor(codec: str) -> Callable[[bytearray], bytes]:
    if codec == "zst":
        zstd = _zstd()
        return partial(zstd.compress, options={zstd.CompressionParameter.checksum_flag: 1})
    if codec == "bz2":
        import bz2

        return bz2.compress
    if codec == "xz":
        import lzma

        return lzma.compress
    import deflate  # libdeflate; isal is faster still, but its output depends on the processor

    compress = deflate.gzip_compress if codec == "gz" else deflate.zlib_compress
    return lambda text: bytes(compress(text, 1))
