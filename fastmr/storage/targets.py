"""Outputs that appear whole or not at all.

All is written in a hidden folder beside the target, then renamed. The folder's lock tells a
second run that the target is taken, and a folder with no lock is a dead run's, to be cleared.
Where there are no locks, each run has a folder of its own.
"""

from __future__ import annotations

import os
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from io import RawIOBase
from typing import IO, Any, NamedTuple, Self

from fastmr.core import _system, system
from fastmr.core.ordered_pool import OrderedPool
from fastmr.errors import Message, Option, OutputError, OutputExistsError, printable
from fastmr.storage.globs import parents_of
from fastmr.storage.local_file import LocalFile
from fastmr.storage.sources import ByteSource

SUCCESS = "_SUCCESS"
REMOVALS = 5  # tries for a staging folder, where a cluster's late tasks may still make files

_NEW = "new"  # among the staged files, the folder that is to be published
_OVERWRITE = Option("overwrite", True)
_PARTITION = r"[^/=]+=[^/]*/"
_JOB_OUTPUT = rf"({_PARTITION})*(\.?(part-([rm]-)?\d{{5,}}(\.\w+){{0,2}}|_SUCCESS)(\.crc)?)?"


class OutputFile(NamedTuple):
    name: str  # its path in the output, if that is a folder
    staged: str  # its name in the staging folder
    size: int


class StagingDir:
    """A folder of unfinished files. It can be sent to another machine that sees the same files."""

    is_remote = False
    concurrency = 8  # threads that may use it at once

    def __init__(self, path: str, target: str) -> None:
        self.path, self._target = path, target

    def open(self, name: str, mode: str) -> IO[bytes]:
        return open(os.path.join(self.path, name), mode, buffering=0)

    def read(self, name: str, start: int, size: int) -> bytes:
        with self.open(name, "rb") as file:
            file.seek(start)
            return file.read(size)

    def remove(self, names: Sequence[str]) -> None:
        for name in names:
            os.remove(os.path.join(self.path, name))

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Guards the use of its open files, whose errors would name no file."""
        try:
            yield
        except OSError as error:
            error.filename = error.filename or self._target
            raise

    def write(self, file: IO[bytes], data: bytes | memoryview, offset: int) -> None:
        """Unless this folder is remote, a file's writes may come in any order, or at once."""
        _system.write_at(file, data, offset)

    def sync(self, name: str) -> None:
        system.sync(os.path.join(self.path, name))

    def abandon(self, file: IO[bytes]) -> None:
        file.close()


class Target(AbstractContextManager["Target"]):
    """A file or folder to be written. Entering it makes its staging folder; leaving removes it."""

    name: str
    is_folder: bool
    staging: StagingDir
    _path: str

    @abstractmethod
    def commit(self, files: Mapping[str, str]) -> None:
        """Publish one file, or a folder's parts. `files` maps their paths to staged names."""

    def holds(self, other: Target) -> bool:
        return (other._path + "/").startswith(self._path + "/")

    def _each(self, call: Callable[[str], None], paths: Sequence[str]) -> None:
        """Make calls that mostly wait, several at a time."""
        with OrderedPool(min(self.staging.concurrency, len(paths) or 1), 0) as pool:
            for path in paths:
                pool.submit(partial(call, path), 0)

    def _exists(self) -> OutputExistsError:
        return OutputExistsError(Message("{} exists: pass {} to replace it", self.name, _OVERWRITE))

    def _refuse_foreign(self, is_folder: bool, names: Iterable[str]) -> None:
        if is_folder != self.is_folder:
            found = "a folder" if is_folder else "a file, and a name such as this means a folder"
            raise OutputError(
                Message("{} is {}; {} does not replace it", self.name, found, _OVERWRITE)
            )
        for name in names:
            if not re.fullmatch(_JOB_OUTPUT, name):
                raise OutputError(
                    Message(
                        "{} holds {}, which is no job's output; {} does not replace such a folder",
                        self.name,
                        repr(name),
                        _OVERWRITE,
                    )
                )

    def _refuse_inputs(self, path: str, inputs: Sequence[str]) -> None:
        if any(input == path or input.startswith(path + "/") for input in inputs):
            raise OutputError(
                f"{self.name} is or holds an input of this run: choose another output"
            )


class LocalTarget(Target):
    def __init__(
        self, name: str, is_folder: bool, overwrite: bool, sources: Sequence[ByteSource]
    ) -> None:
        self.name, self.is_folder = printable(name), is_folder
        self._path, self._overwrite = os.path.realpath(os.path.expanduser(name)), overwrite
        parent, base = os.path.split(self._path)
        self.staging = StagingDir(os.path.join(parent, _staging_name(base)), name)
        if os.path.exists(self._path):
            self._refuse_inputs(self._path, [os.path.realpath(p) for p in paths_of(sources)])
        self._check()

    def _check(self) -> None:
        if os.path.lexists(self._path):
            if not self._overwrite:
                raise self._exists()
            if os.path.isdir(self._path):
                self._refuse_foreign(True, _contents(self._path))
            elif os.path.isfile(self._path):
                self._refuse_foreign(False, [])
            else:
                raise OutputError(f"{self.name} is neither a file nor a folder")

    def __enter__(self) -> Self:
        self._lock = self._claim()
        try:
            for name in os.listdir(self.staging.path):
                _remove(os.path.join(self.staging.path, name))
            self._check()  # a run may have finished since the first look
        except BaseException:
            self.__exit__()
            raise
        return self

    def _claim(self) -> int:
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        while True:
            with suppress(FileExistsError):
                self._make_staging()
            with suppress(FileNotFoundError), ExitStack() as stack:  # its owner may just remove it
                stack.callback(os.close, lock := system.open_folder(self.staging.path))
                is_locked = system.try_lock(lock)
                if is_locked is None:
                    return self._claim_without_lock()
                if not is_locked:
                    raise OutputExistsError(f"another run is writing {self.name}")
                if os.path.samestat(os.fstat(lock), os.stat(self.staging.path)):
                    stack.pop_all()
                    return lock

    def _claim_without_lock(self) -> int:
        with suppress(OSError):
            os.rmdir(self.staging.path)
        self.staging.path += f".{os.urandom(8).hex()}"
        self._make_staging()
        return system.open_folder(self.staging.path)

    def _make_staging(self) -> None:
        """What replaces a private file must not be readable on its way there."""
        os.mkdir(self.staging.path, 0o700 if os.path.exists(self._path) else 0o777)

    def __exit__(self, *exception: object) -> None:
        for _ in range(REMOVALS):
            with suppress(OSError):
                _remove(self.staging.path)
                break
        os.close(self._lock)

    def commit(self, files: Mapping[str, str]) -> None:
        if self.is_folder:
            new = self._gather(files)
        else:
            new = os.path.join(self.staging.path, *files.values())
        self._check()
        if not os.path.exists(self._path):
            os.rename(new, self._path)
        else:
            self._inherit_access(new)
            if not self.is_folder:
                os.replace(new, self._path)
            elif not _system.exchange(os.fsencode(new), os.fsencode(self._path)):
                self._replace_in_two_steps(new)
        _sync_folder(os.path.dirname(self._path))

    def _inherit_access(self, new: str) -> None:
        """Each takes after the old one of its name, or else the last part or the top folder."""
        top = os.stat(self._path)
        if self.is_folder:
            old = {name: os.stat(f"{self._path}/{name}") for name in _contents(self._path)}
            last = max((name for name in old if not name.endswith("/")), default="")
            for name in reversed([*_contents(new)]):
                if like := old.get(name, top if name.endswith("/") else old.get(last)):
                    system.copy_access(like, os.path.join(new, name))
        system.copy_access(top, new)

    def _gather(self, files: Mapping[str, str]) -> str:
        top = os.path.join(self.staging.path, _NEW)
        self.staging.open(SUCCESS, "wb").close()
        folders = sorted({"", *parents_of(files)})
        for folder in folders:
            try:
                os.mkdir(os.path.join(top, folder))
            except FileExistsError:
                raise OutputError(
                    f"this file system takes {printable(folder)} for the folder of another value, "
                    "as it ignores case or accents"
                ) from None
        for path, staged in {**files, SUCCESS: SUCCESS}.items():
            os.rename(os.path.join(self.staging.path, staged), os.path.join(top, path))
        self._each(_sync_folder, [os.path.join(top, folder) for folder in folders])
        return top

    def _replace_in_two_steps(self, new: str) -> None:
        old = os.path.join(self.staging.path, "old")
        os.rename(self._path, old)
        try:
            os.rename(new, self._path)
        except BaseException:
            os.rename(old, self._path)
            raise


def paths_of(sources: Sequence[ByteSource]) -> list[str]:
    """An open file's name may be a path too."""
    return [source.path if isinstance(source, LocalFile) else source.name for source in sources]


def _staging_name(base: str) -> str:
    """A staging folder's name, the same in every run. Its hash tells long names apart."""
    return f".{base[:60]}.{int.from_bytes(os.fsencode(base)) % 3_141_592_661:08x}.fastmr"


def _sync_folder(path: str) -> None:
    """Some file systems cannot, and nor can a user who may write to a folder but not list it."""
    with suppress(OSError):
        system.sync(path)


def _contents(folder: str, prefix: str = "") -> Iterator[str]:
    """The paths under a folder, from the top down. A folder's ends in a slash."""
    for entry in list(os.scandir(folder)):
        is_folder = entry.is_dir(follow_symlinks=False)
        yield (path := prefix + entry.name + "/" * is_folder)
        if is_folder:
            yield from _contents(entry.path, path)


def _remove(path: str) -> None:
    if os.path.islink(path) or not os.path.isdir(path):
        os.remove(path)
        return
    with suppress(OSError):  # it may have the mode of a read-only output
        os.chmod(path, 0o700)
    for name in os.listdir(path):
        _remove(os.path.join(path, name))
    os.rmdir(path)


def write_all(file: IO[bytes], data: Any) -> int:
    with memoryview(data) as view:
        done = 0
        while done < len(view):
            with view[done:] as rest:
                count = file.write(rest)  # only a raw file may take less, and must say so
                done += len(rest) if count is None and not isinstance(file, RawIOBase) else count
    return done
