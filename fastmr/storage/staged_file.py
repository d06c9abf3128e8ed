"""Files in a staging folder, which are durable before they are published."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from typing import Any

from fastmr.core.settings import MIB
from fastmr.storage.targets import StagingDir, write_all

MOST_OPEN_FILES = 64
WRITEBACK = 2 * MIB  # bytes, at most, that the last sync must wait for the disk to take


class StagedFile:
    """A file in a staging folder. One of very many is opened for each write."""

    def __init__(
        self, staging: StagingDir, name: str, stays_open: bool = True, is_scratch: bool = False
    ) -> None:
        self._staging, self.name = staging, name
        self._is_durable = staging.is_remote or not is_scratch  # or it need never reach a disk
        self._file = staging.open(name, "wb")
        self._stays_open = stays_open or staging.is_remote
        if not self._stays_open:
            self._file.close()
        self.size = self._sent = 0
        self._is_finished = False

    def write(self, data: Any) -> None:
        opened = (
            nullcontext(self._file) if self._stays_open else self._staging.open(self.name, "ab")
        )
        with self._staging.errors(), opened as file:
            self.size += write_all(file, data)
            if self._is_durable and self.size - self._sent >= WRITEBACK:
                self._staging.grown(file, self._sent, self.size)
                self._sent = self.size

    def finish(self) -> None:
        with self._staging.errors():
            self._file.close()
            if self._is_durable:
                self._staging.sync(self.name)
        self._is_finished = True

    def close(self) -> None:
        if not self._is_finished:
            with suppress(Exception):  # the run has failed already
                self._staging.abandon(self._file)


@contextmanager
def staged_files(staging: StagingDir, names: Sequence[str]) -> Iterator[list[StagedFile]]:
    """Files that are durable if the block ends well, and closed in any case."""
    with ExitStack() as stack:
        files = []
        for name in names:
            files.append(StagedFile(staging, name, len(names) <= MOST_OPEN_FILES))
            stack.callback(files[-1].close)
        yield files
        for file in files:
            file.finish()


@contextmanager
def scratch_file(staging: StagingDir, name: str) -> Iterator[StagedFile]:
    """A file that other tasks of its run can read, if the block ends well."""
    with closing(StagedFile(staging, name, is_scratch=True)) as file:
        yield file
        file.finish()


def unique_name(kind: str) -> str:
    return f"{kind}-{os.urandom(8).hex()}"
