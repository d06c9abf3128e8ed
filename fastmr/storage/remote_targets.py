"""Outputs behind fsspec URLs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any, Self

from fastmr.errors import OutputError, printable
from fastmr.storage import listing
from fastmr.storage.globs import parents_of
from fastmr.storage.remote import BLOCK, Remote
from fastmr.storage.remote_file import RemoteFile
from fastmr.storage.sources import ByteSource
from fastmr.storage.targets import SUCCESS, StagingDir, Target, paths_of, write_all

# An upload has at most 10,000 parts. If each is this share of those before it, 7,500 make 5 TiB.
PART_SHARE = 1000
LARGE_COPY = 400 << 30  # s3fs copies in parts of 50 MiB, unless it is told otherwise
MOST_REQUESTS = 16  # at once

_STAGED = r"_[^/]*\.[0-9a-f]{16}\.fastmr/"


class RemoteStagingDir(StagingDir):
    is_remote = True

    def __init__(self, folder: Remote) -> None:
        super().__init__(folder.path, folder.name)
        self.folder = folder
        self.concurrency = MOST_REQUESTS if folder.is_object_store else 1

    def open(self, name: str, mode: str) -> IO[bytes]:
        return self.folder.at(f"{self.path}/{name}").open(mode)

    def read(self, name: str, start: int, size: int) -> bytes:
        return self.folder.at(f"{self.path}/{name}").read_range(start, start + size)

    def remove(self, names: Sequence[str]) -> None:
        with self.errors():
            self.folder.fs.rm([f"{self.path}/{name}" for name in names])

    @contextmanager
    def errors(self) -> Iterator[None]:
        with self.folder.errors():
            yield

    def write(self, file: Any, data: bytes | memoryview, offset: int) -> None:
        if self.folder.is_s3 and not self.folder.fs.fixed_upload_size:
            file.blocksize = max(BLOCK, offset // PART_SHARE)
        write_all(file, data)

    def sync(self, name: str) -> None:
        """An object is durable once it is closed."""

    def abandon(self, file: Any) -> None:
        """A store keeps the parts of an unfinished upload out of sight, and charges for them."""
        if self.folder.is_object_store:
            file.closed = True  # or it would be completed when it is collected
            file.discard()
        else:
            file.close()


class RemoteTarget(Target):
    """An object store has no rename of folders, so `_SUCCESS`, written last, says what is whole."""

    def __init__(
        self, remote: Remote, is_folder: bool, overwrite: bool, sources: Sequence[ByteSource]
    ) -> None:
        self.name, self.is_folder = printable(remote.name), is_folder
        if remote.has_wildcard:  # fsspec would move and remove whatever it matches
            raise OutputError(f"{self.name}: an output's URL cannot hold *, ? or [")
        self._remote, self._path, self._overwrite = remote, remote.path.rstrip("/"), overwrite
        parent, slash, base = self._path.rpartition("/")
        hidden = f"_{base}.{os.urandom(8).hex()}.fastmr"
        # A folder's parts are staged inside it, which may be the only place that can be written.
        is_inside = is_folder or (remote.is_object_store and not slash)  # a bucket has no parent
        stage = f"{self._path}/{hidden}" if is_inside else parent + slash + hidden
        self.staging: RemoteStagingDir = RemoteStagingDir(remote.at(stage))
        inputs = [s.remote.path for s in sources if isinstance(s, RemoteFile)]
        self._refuse_inputs(self._path, inputs + paths_of(sources))
        self._old_files()
        self._holds_old_parts = self._has_made_folder = False

    def _files(self) -> list[str]:
        """What is published at the target, and not staged there by this run or another."""
        staged = re.compile(f"{re.escape(self._path)}/{_STAGED}")
        return [path for path in listing.contents(self._remote) if not staged.match(path)]

    def _old_files(self) -> list[str]:
        found = self._files()
        if found and not self._overwrite:
            raise self._exists()
        if found:
            names = [path[len(self._path) + 1 :] for path in found if path != self._path]
            self._refuse_foreign(bool(names), names)
        return found

    def __enter__(self) -> Self:
        """A first write shows a mistyped bucket, or a lack of access, before any work is done."""
        fs = self._remote.fs
        with self._remote.errors():
            if not self._remote.is_object_store:  # where that would make the bucket
                self._has_made_folder = self.is_folder and not fs.exists(self._path)
                fs.makedirs(self.staging.path, exist_ok=True)
        self._remote.request(lambda: fs.pipe_file(f"{self.staging.path}/{SUCCESS}", b""))
        return self

    def __exit__(self, *exception: object) -> None:
        if self._holds_old_parts:
            return
        fs = self._remote.fs
        with suppress(OSError), self._remote.errors():
            if self._remote.is_object_store:
                fs.rm(list(listing.contents(self._remote.at(self.staging.path))))
            else:
                fs.rm(self.staging.path, recursive=True)
            if self._has_made_folder and not fs.ls(self._path):
                fs.rmdir(self._path)

    def commit(self, files: Mapping[str, str]) -> None:
        stage, top, old = self.staging.path, self._path, self._old_files()
        if not self.is_folder:
            self._put("/".join([stage, *files.values()]), top)
            return
        removed: dict[str, str] = {}
        added: list[str] = []

        def set_aside(path: str) -> None:
            self._put(path, copy := f"{stage}/old{path[len(top) :]}")
            removed[path] = copy
            self._remove(path)

        def publish(name: str) -> None:
            added.append(f"{top}/{name}")
            self._put(f"{stage}/{files.get(name, name)}", f"{top}/{name}")

        try:
            # _SUCCESS is the first to go and the last to come.
            self._each(set_aside, [path for path in old if path == f"{top}/{SUCCESS}"])
            self._each(set_aside, sorted({*old} - {*removed}))
            for path in self._files() if old else ():
                raise OutputError(f"{printable(path)}, of the old output, could not be deleted")
            self._each(publish, list(files))
            publish(SUCCESS)
        except BaseException:
            self._undo(added, removed)
            raise
        self._prune(old)

    def _prune(self, paths: Iterable[str]) -> None:
        """Remove the folders that these files have left empty. An object store has none."""
        for folder in (
            [] if self._remote.is_object_store else sorted(parents_of(paths), reverse=True)
        ):
            with suppress(OSError), self._remote.errors():
                if len(folder) > len(self._path) and not self._remote.fs.ls(folder):
                    self._remote.fs.rmdir(folder)

    def _undo(self, added: Sequence[str], removed: dict[str, str]) -> None:
        self._holds_old_parts = bool(removed)
        try:
            for path in reversed(added):
                self._remove(path)
            for path in reversed(removed):
                self._put(removed[path], path)
        except OSError as error:
            if removed:
                place = printable(self.staging.folder.name)
                raise OutputError(f"{error}; the old parts are kept in {place}") from None
        self._holds_old_parts = False
        self._prune(added)

    def _put(self, source: str, target: str) -> None:
        """Rename a file, or copy an object, which cannot be renamed."""
        remote, fs = self._remote.at(target), self._remote.fs
        if not remote.is_object_store:
            with remote.errors():
                if self.is_folder:
                    fs.makedirs(target.rpartition("/")[0], exist_ok=True)
                fs.mv(source, target)
            return
        size = remote.at(source).info()["size"]
        options = {"block": size // 5000} if remote.is_s3 and size > LARGE_COPY else {}
        try:
            with remote.errors():
                fs.cp_file(source, target, **options)
        except BaseException:
            if remote.is_s3:
                with suppress(OSError), remote.errors():
                    _abort_uploads(fs, target)
            raise

    def _remove(self, path: str) -> None:
        """One at a time, as a request to delete many succeeds even if none is deleted."""
        with suppress(FileNotFoundError):
            self._remote.at(path).request(lambda: self._remote.fs.rm_file(path))


def _abort_uploads(s3: Any, path: str) -> None:
    """s3fs copies a large object in parts, and leaves them if it fails."""
    bucket, key, _ = s3.split_path(path)
    for upload in s3.call_s3("list_multipart_uploads", Bucket=bucket, Prefix=key).get(
        "Uploads", ()
    ):
        if upload["Key"] == key:
            s3.call_s3(
                "abort_multipart_upload", Bucket=bucket, Key=key, UploadId=upload["UploadId"]
            )
