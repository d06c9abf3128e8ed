"""Files behind fsspec URLs. No credential may leave this module in a message."""

from __future__ import annotations

import copy
import errno
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

from fastmr.errors import FastMRError, MissingExtraError, import_extra

_SECRET_IN_URL = (
    r"(?<=://)(?:[^/:]*:(?!\d+/).*|[^/]*)@|(?<=\?)[^/]*=.*"  # user:key@, signed queries
)


def as_name(path: str | os.PathLike[str]) -> str:
    """A `file:` URL is a local path, and gets all that path's safeguards."""
    return re.sub("^file:(//|(?=/))", "", os.fsdecode(path))


def is_url(name: str) -> bool:
    return re.match(r"[A-Za-z][\w+.:-]*://", name) is not None


class Remote:
    """A path in an fsspec file system."""

    def __init__(self, url: str, options: Mapping[str, Any] | None) -> None:
        self.name = re.sub(_SECRET_IN_URL, "", url).rstrip("?/")
        in_url = [p for found in re.findall(_SECRET_IN_URL, url) for p in re.split("[:@&=]", found)]
        self._secrets = sorted({*in_url, *_secret_options(options or {})} - {""}, key=len)[::-1]
        fsspec = import_extra("fsspec", "remote", "a URL")
        with self.errors():
            self.fs, self.path = fsspec.core.url_to_fs(url, **(options or {}))

    def at(self, path: str) -> Remote:
        """Another path in the same file system."""
        other = copy.copy(self)
        other.path = path
        other.name = re.sub(_SECRET_IN_URL, "", self.fs.unstrip_protocol(path)).rstrip("?")
        return other

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Raise a store's errors as OSErrors that hold no credential, and have no cause."""
        try:
            yield
        except FastMRError:
            raise
        except Exception as error:
            message = f"{type(error).__name__}: {error}"
            for secret in self._secrets:
                message = message.replace(secret, "***") if len(secret) > 3 else message
            if isinstance(error, ImportError):
                raise MissingExtraError(f"{self.name}: {message}") from None
            codes: dict[type, int] = {
                FileNotFoundError: errno.ENOENT,
                PermissionError: errno.EACCES,
            }
            code = codes.get(type(error)) or getattr(error, "errno", None) or errno.EIO
            raise OSError(code, message, self.name) from None

    def files(self) -> list[tuple[Remote, int | None]]:
        """The files that this names, as a file, a folder or a glob, with their sizes."""
        with self.errors():
            self.fs.invalidate_cache()
            if self.fs.isfile(self.path):
                return [(self, self.fs.size(self.path) or None)]
            is_glob = re.search(r"[*?[]", self.path) and not self.fs.exists(self.path)
            roots = self.fs.glob(self.path, detail=True) if is_glob else {self.path: {}}
            found: dict[str, Any] = {}
            for root, info in roots.items():
                is_file = info.get("type") == "file"
                found |= {root: info} if is_file else self.fs.find(root, detail=True)
            if not found:
                raise FileNotFoundError("no such file, folder or match")
        fixed = len(re.split(r"/[^/]*[*?[]", self.path)[0].rstrip("/") if is_glob else self.path)
        return [
            (self.at(path), info["size"] or None)
            for path, info in found.items()
            if info["type"] == "file" and not re.search(r"/[_.]|/$", path[fixed - 1 :].lstrip("_."))
        ]

    def open(self, mode: str) -> IO[bytes]:
        with self.errors():
            file: IO[bytes] = self.fs.open(self.path, mode, block_size=8 << 20)
        return file

    def read_range(self, start: int, end: int) -> bytes:
        with self.errors():
            return bytes(self.fs.cat_file(self.path, start=start, end=end))


def _secret_options(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        if isinstance(value, Mapping):
            yield from _secret_options(value)
        elif isinstance(value, str) and not re.search("endpoint|region|host", str(name)):
            yield value
