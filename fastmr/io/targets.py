"""Outputs that appear whole or not at all.

All is written in a hidden folder beside the target, then renamed. The folder's lock tells a
second run that the target is taken, and a folder with no lock is a dead run's, to be cleared.
"""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, NamedTuple, Self

from fastmr import _system
from fastmr.errors import JobError, OutputError, OutputExistsError, printable
from fastmr.io import system
from fastmr.io.remote import Remote, as_name, is_url
from fastmr.io.sources import LocalFile, RemoteFile, Source

SUCCESS = "_SUCCESS"

_FILE = re.compile(r"\.(?:(tsv|txt|csv|jsonl)(?:\.(gz|zst))?|(parquet))$", re.IGNORECASE)
_JOB_OUTPUT = r"\.?(part-([rm]-)?\d{5,}(\.\w+)?|_SUCCESS)(\.crc)?"


class Form(NamedTuple):
    """What an output's name says about its content."""

    style: str = "tsv"  # or csv, jsonl, parquet
    compression: str | None = None
    is_folder: bool = False

    @classmethod
    def of(cls, name: str) -> Form:
        found = _FILE.search(name)
        if not found:
            return cls(is_folder=True)
        style = (found[1] or found[3]).lower()
        return cls("tsv" if style == "txt" else style, found[2] and found[2].lower())


class Stage:
    """A folder of unfinished files. It can be sent to another machine that sees the same files."""

    def __init__(self, path: str, target: str) -> None:
        self.path, self._target = path, target

    def open(self, name: str, mode: str) -> IO[bytes]:
        return open(os.path.join(self.path, name), mode, buffering=0)

    def read(self, name: str, start: int, size: int) -> bytes:
        with self.open(name, "rb") as file:
            file.seek(start)
            return file.read(size)

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Guards the use of its open files, whose errors would name no file."""
        try:
            yield
        except OSError as error:
            error.filename = error.filename or self._target
            raise

    def sync(self, name: str) -> None:
        system.sync(os.path.join(self.path, name))


class RemoteStage(Stage):
    def __init__(self, folder: Remote) -> None:
        super().__init__(folder.path, folder.name)
        self.folder = folder

    def open(self, name: str, mode: str) -> IO[bytes]:
        return self.folder.at(f"{self.path}/{name}").open(mode)

    def read(self, name: str, start: int, size: int) -> bytes:
        return self.folder.at(f"{self.path}/{name}").read_range(start, start + size)

    @contextmanager
    def errors(self) -> Iterator[None]:
        with self.folder.errors():
            yield

    def sync(self, name: str) -> None:
        """An object is durable once it is closed."""


class Target:
    """An open file that is written as it goes. Subclasses stage their files and commit them."""

    name = "the output"
    form = Form()
    stage: Stage
    _path = ""

    def holds(self, other: Target) -> bool:
        return bool(self._path) and (other._path + "/").startswith(self._path + "/")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def commit(self, parts: Mapping[str, str]) -> None:
        """Publish staged files, given by their final names: a folder's parts, or the one file."""

    def _exists(self) -> OutputExistsError:
        return OutputExistsError(f"{self.name} exists: pass overwrite=True to replace it")

    def _refuse_foreign(self, is_folder: bool, names: Sequence[str]) -> None:
        if is_folder != self.form.is_folder:
            found = "a folder" if is_folder else "a file, and a name such as this means a folder"
            raise OutputError(f"{self.name} is {found}; overwrite=True does not replace it")
        for name in names:
            if not re.fullmatch(_JOB_OUTPUT, name):
                raise OutputError(
                    f"{self.name} holds {name!r}, which is no job's output; "
                    "overwrite=True does not replace such a folder"
                )

    def _refuse_inputs(self, path: str, inputs: Sequence[str]) -> None:
        if any(input == path or input.startswith(path + "/") for input in inputs):
            raise OutputError(
                f"{self.name} is or holds an input of this run: choose another output"
            )


class OpenTarget(Target):
    def __init__(self, file: IO[bytes]) -> None:
        self.file = file


class LocalTarget(Target):
    def __init__(self, name: str, form: Form, overwrite: bool, sources: Sequence[Source]) -> None:
        self.name, self.form = printable(name), form
        self._path, self._overwrite = os.path.realpath(os.path.expanduser(name)), overwrite
        parent, base = os.path.split(self._path)
        self.stage = Stage(
            os.path.join(parent, f".{base[:60]}.{zlib.crc32(os.fsencode(base)):08x}.fastmr"), name
        )
        if os.path.exists(self._path):
            self._refuse_inputs(self._path, [os.path.realpath(p) for p in _paths(sources)])
        self._check()

    def _check(self) -> None:
        if os.path.lexists(self._path):
            if not self._overwrite:
                raise self._exists()
            if os.path.isdir(self._path):
                entries = list(os.scandir(self._path))
                self._refuse_foreign(True, [e.name + "/" * e.is_dir() for e in entries])
            elif os.path.isfile(self._path):
                self._refuse_foreign(False, [])
            else:
                raise OutputError(f"{self.name} is neither a file nor a folder")

    def __enter__(self) -> Self:
        self._lock = self._claim()
        try:
            for name in os.listdir(self.stage.path):
                _remove(os.path.join(self.stage.path, name))
            self._check()  # a run may have finished since the first look
        except BaseException:
            self.__exit__()
            raise
        return self

    def _claim(self) -> int:
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        while True:
            with suppress(FileExistsError):
                # What replaces a private file must not be readable on its way there.
                os.mkdir(self.stage.path, 0o700 if os.path.exists(self._path) else 0o777)
            with suppress(FileNotFoundError):  # its last owner has just removed it
                lock = system.open_folder(self.stage.path)
                is_ours = False
                try:
                    if not system.try_lock(lock):
                        raise OutputExistsError(f"another run is writing {self.name}")
                    if is_ours := os.path.samestat(os.fstat(lock), os.stat(self.stage.path)):
                        return lock
                finally:
                    if not is_ours:
                        os.close(lock)

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):
            _remove(self.stage.path)
        os.close(self._lock)

    def commit(self, parts: Mapping[str, str]) -> None:
        new = (
            self._gather(parts)
            if self.form.is_folder
            else os.path.join(self.stage.path, _only(parts))
        )
        self._check()
        if not os.path.exists(self._path):
            os.rename(new, self._path)
        else:
            os.chmod(new, os.stat(self._path).st_mode & 0o7777)
            if not self.form.is_folder:
                os.replace(new, self._path)
            elif not _system.exchange(os.fsencode(new), os.fsencode(self._path)):
                self._replace_in_two_steps(new)
        system.sync(os.path.dirname(self._path))

    def _gather(self, parts: Mapping[str, str]) -> str:
        folder = os.path.join(self.stage.path, "new")
        os.mkdir(folder)
        self.stage.open(SUCCESS, "wb").close()
        for name, staged in {**parts, SUCCESS: SUCCESS}.items():
            os.rename(os.path.join(self.stage.path, staged), os.path.join(folder, name))
        system.sync(folder)
        return folder

    def _replace_in_two_steps(self, new: str) -> None:
        old = os.path.join(self.stage.path, "old")
        os.rename(self._path, old)
        try:
            os.rename(new, self._path)
        except BaseException:
            os.rename(old, self._path)
            raise


class RemoteTarget(Target):
    """An object store has no rename of folders, so `_SUCCESS`, written last, says what is whole."""

    def __init__(
        self, remote: Remote, form: Form, overwrite: bool, sources: Sequence[Source]
    ) -> None:
        self.name, self.form = printable(remote.name), form
        if remote.has_wildcard:  # fsspec would move and remove whatever it matches
            raise OutputError(f"{self.name}: an output's URL cannot hold *, ? or [")
        self._remote, self._path, self._overwrite = remote, remote.path.rstrip("/"), overwrite
        parent, _, base = self._path.rpartition("/")
        hidden = f"_{base}.{os.urandom(8).hex()}.fastmr"
        self.stage = RemoteStage(remote.at(f"{parent or base}/{hidden}"))
        inputs = [s.remote.path for s in sources if isinstance(s, RemoteFile)]
        self._refuse_inputs(self._path, inputs + _paths(sources))
        self._old_files()

    def _old_files(self) -> list[str]:
        found = [p for p in self._remote.contents() if not p.startswith(self.stage.path)]
        if found and not self._overwrite:
            raise self._exists()
        if found:
            names = [path[len(self._path) + 1 :] for path in found if path != self._path]
            self._refuse_foreign(bool(names), [name for name in names if name])
        return found

    def __enter__(self) -> Self:
        with self._remote.errors():
            self._remote.fs.makedirs(self.stage.path, exist_ok=True)
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError), self._remote.errors():
            self._remote.fs.invalidate_cache()
            self._remote.fs.rm(self.stage.path, recursive=True)

    def commit(self, parts: Mapping[str, str]) -> None:
        fs, stage, old = self._remote.fs, self.stage.path, self._old_files()
        with self._remote.errors():
            if not self.form.is_folder:
                fs.mv(f"{stage}/{_only(parts)}", self._path)
                return
            fs.makedirs(self._path, exist_ok=True)
            # _SUCCESS sorts before the parts, so it is the first to go and the last to come.
            moves = [(path, f"{stage}/old{number}") for number, path in enumerate(sorted(old))]
            fs.pipe_file(f"{stage}/{SUCCESS}", b"")
            staged = {**parts, SUCCESS: SUCCESS}
            moves += [(f"{stage}/{staged[name]}", f"{self._path}/{name}") for name in staged]
            with ExitStack() as undo:
                for source, target in moves:
                    fs.mv(source, target)
                    undo.callback(fs.mv, target, source)
                undo.pop_all()


def make_target(
    output: object,
    overwrite: bool,
    sources: Sequence[Source],
    storage_options: Mapping[str, Any] | None,
    form: Form | None = None,
) -> Target:
    """Check that an output may be written. Entering the target claims it."""
    if hasattr(output, "write"):
        if hasattr(output, "encoding") and not hasattr(output, "buffer"):
            raise JobError("an open file for output= must be binary")
        output.flush()  # type: ignore[attr-defined]
        return OpenTarget(getattr(output, "buffer", output))  # type: ignore[arg-type]
    if not isinstance(output, str | os.PathLike) or not os.fspath(output):
        raise JobError(f"output= takes a path, a URL or an open file, not {output!r}")
    name = as_name(output)
    if is_url(name):
        remote = Remote(name, storage_options)
        return RemoteTarget(remote, form or Form.of(remote.name), overwrite, sources)
    return LocalTarget(name, form or Form.of(name), overwrite, sources)


def _only(parts: Mapping[str, str]) -> str:
    [staged] = parts.values()
    return staged


def _paths(sources: Sequence[Source]) -> list[str]:
    """An open file's name may be a path too."""
    return [source.path if isinstance(source, LocalFile) else source.name for source in sources]


def _remove(path: str) -> None:
    if not os.path.isdir(path):
        os.remove(path)
    elif not os.listdir(path):
        os.rmdir(path)
    else:
        import shutil

        shutil.rmtree(path)
