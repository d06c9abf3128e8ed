"""Brings a job's `-files` to wherever its children run.

As in Hadoop, the client puts an archive in the staging folder, and each worker unpacks it once.
That folder goes when the job ends, however it ends, which tells the workers to clean up.
"""

from __future__ import annotations

import logging
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import IO, NamedTuple, TypeAlias, cast

from fastmr.hadoop.child import SPAWNING, ChildOptions
from fastmr.hadoop.children import Children
from fastmr.storage.sources import as_name
from fastmr.storage.staged_file import scratch_file, unique_name
from fastmr.storage.targets import StagingDir

LocalChildren: TypeAlias = Callable[[], Children]  # gives those of the process that calls it

POLL = 0.5  # seconds between a worker's looks at the archive
WORKER_LOG = "distributed.worker.fastmr"  # under the logger of Dask's worker

_localized: dict[str, Children] = {}  # on a worker, by their job's archive
_lock = threading.Lock()


def named_files(files: Iterable[str]) -> dict[str, str]:
    """The path of each `PATH` or `PATH#NAME`, by its name in a child's working folder."""
    named = {}
    for file in files:
        url, _, alias = file.partition("#")
        os.stat(path := as_name(url))
        named[os.path.basename(alias or os.path.abspath(path))] = os.path.abspath(path)
    return named


class DistributedCache(NamedTuple):
    files: Mapping[str, str]  # as `named_files` gives them
    options: ChildOptions
    temp_dir: str | None

    @contextmanager
    def here(self) -> Iterator[LocalChildren]:
        """For tasks in this process, which use the files where they lie."""
        log = logging.getLogger("fastmr.streaming")
        with (
            self.temp_folder() as folder,
            closing(Children(folder, self.files, self.options, log)) as children,
        ):
            yield lambda: children

    @contextmanager
    def shipped(self, staging: StagingDir) -> Iterator[LocalChildren]:
        """For tasks on any machine that sees the staging folder."""
        archive = _Archive(staging, unique_name("files"))
        archive.pack(self.files)
        yield partial(_localize, self, archive)

    def temp_folder(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="fastmr-", dir=self.temp_dir)


class _Archive(NamedTuple):
    staging: StagingDir
    name: str

    def pack(self, files: Mapping[str, str]) -> None:
        import tarfile  # which a local run has no use for

        with (
            scratch_file(self.staging, self.name) as file,
            tarfile.open(mode="w|", fileobj=cast(IO[bytes], file), dereference=True) as tar,
        ):
            for name, path in files.items():
                tar.add(path, name)

    def unpack(self, folder: str) -> dict[str, str]:
        """Return the path of each name."""
        import tarfile

        with (
            self.staging.open(self.name, "rb") as file,
            tarfile.open(mode="r|", fileobj=file) as tar,
        ):
            tar.extraction_filter = lambda member, _: member  # it holds the programs to be run
            tar.extractall(folder)
        return {name: os.path.join(folder, name) for name in os.listdir(folder)}

    def is_gone(self) -> bool:
        """Any other failure to read it may pass, and must not end the job."""
        try:
            self.staging.read(self.name, 0, 1)
        except OSError as error:
            return isinstance(error, FileNotFoundError)
        return False


def _localize(cache: DistributedCache, archive: _Archive) -> Children:
    """A job's children on this worker. Its first task there unpacks the files."""
    with _lock, ExitStack() as stack:
        if archive.name not in _localized:
            (log := logging.getLogger(WORKER_LOG)).setLevel(logging.INFO)
            folder = stack.enter_context(cache.temp_folder())
            with SPAWNING:
                files = archive.unpack(tempfile.mkdtemp(dir=folder))
            _localized[archive.name] = children = Children(folder, files, cache.options, log)
            stack.callback(children.close)
            watch = partial(_close_when_gone, archive, stack.pop_all())
            threading.Thread(target=watch, name="fastmr", daemon=True).start()
        return _localized[archive.name]


def _close_when_gone(archive: _Archive, stack: ExitStack) -> None:
    with stack:
        while not archive.is_gone():
            time.sleep(POLL)
    with _lock:
        del _localized[archive.name]
