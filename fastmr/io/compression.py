"""Compressed files, known by their extension."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

from fastmr.errors import InputError, printable

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

READABLE = ("gz", "zst", "bz2", "xz", "deflate")
MEMBER_SIZE = 1 << 20


def compression_of(name: str) -> str | None:
    _, dot, extension = name.lower().rpartition(".")
    return extension if dot and extension in READABLE else None


def decompress(blocks: Iterable[bytes], codec: str, size: int, name: str) -> Iterator[bytes]:
    """Every member, up to `size` bytes at a time.

    The standard library's readers take a damaged second member for trailing rubbish, and drop it.
    """
    new_member, member = _decompressor(codec), None
    for block in blocks:
        while block or (member and not member.needs_input):
            if member is None:
                block = block.lstrip(b"\0")  # gzip and xz allow padding between members
                if not block:
                    break
                member = new_member()
            try:
                text, block = member.decompress(block, size), b""
            except Exception as error:
                raise InputError(f"{printable(name)} is damaged, or not {codec}: {error}") from None
            if member.eof:
                block, member = member.unused_data, None
            yield text
    if member is not None:
        raise InputError(f"{printable(name)} is cut short: its {codec} data does not end")


def _decompressor(codec: str) -> Callable[[], Any]:
    if codec == "zst":
        return _zstd().ZstdDecompressor  # type: ignore[no-any-return]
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

    def __init__(self, write: Callable[[bytes], object], codec: str, pool: Executor, ahead: int):
        self._write, self._pool, self._ahead = write, pool, ahead
        self._compress = _compressor(codec)
        self._text = bytearray()
        self._members: deque[Future[bytes]] = deque()
        self._is_empty = True

    def write(self, text: bytes | memoryview) -> None:
        self._text += text
        while len(self._text) >= MEMBER_SIZE:
            self._submit()

    def finish(self) -> None:
        if self._text or self._is_empty:
            self._submit()
        while self._members:
            self._write(self._members.popleft().result())

    def _submit(self) -> None:
        self._members.append(self._pool.submit(self._compress, self._text[:MEMBER_SIZE]))
        self._is_empty = False
        del self._text[:MEMBER_SIZE]
        if len(self._members) > self._ahead:
            self._write(self._members.popleft().result())


def _compressor(codec: str) -> Callable[[bytearray], bytes]:
    if codec == "zst":
        zstd = _zstd()
        return partial(zstd.compress, options={zstd.CompressionParameter.checksum_flag: 1})
    if codec == "bz2":
        import bz2

        return bz2.compress
    import zlib  # isal is faster, but its output depends on the processor

    return partial(zlib.compress, level=2, wbits=31 if codec == "gz" else 15)
