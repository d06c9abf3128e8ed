"""From what a user passes as a source or an output to the objects that read and write it."""

import errno
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from io import TextIOBase
from itertools import chain, islice
from typing import Any, NamedTuple

from fastmr.errors import Advice, JobError, Message
from fastmr.storage import globs
from fastmr.storage.local_file import LocalFile
from fastmr.storage.sources import ByteSource, Lines, OpenFile, TableSource, as_name, is_url
from fastmr.storage.stored_file import StoredFile
from fastmr.storage.stream_target import NamedStream, StreamTarget, is_stream
from fastmr.storage.targets import LocalTarget, Target

Options = Mapping[str, Any] | None


class _Found(NamedTuple):
    """What a name with no braces stands for."""

    files: Sequence[StoredFile] | None  # None if it matches nothing
    is_glob: bool


def find_sources(source: object, storage_options: Options) -> list[ByteSource]:
    """The inputs, with files in sorted order."""
    if isinstance(source, ByteSource):
        return [source]
    if isinstance(source, TextIOBase):
        return [Lines(str(getattr(source, "name", "<file>")), source, is_decoded=True)]
    if hasattr(source, "read"):
        return [OpenFile(source)]  # type: ignore[arg-type]
    if isinstance(source, str | os.PathLike):
        return _files([as_name(source)], storage_options)
    if _is_table(source):
        return [TableSource(source)]
    # Iterating over any other data frame would give its labels.
    if isinstance(source, bytes) or hasattr(source, "columns") or not isinstance(source, Iterable):
        raise JobError(
            f"a source is a path, a file, lines, a table or a Result, not {source!r:.60}"
        )
    rest = iter(source)
    first = list(islice(rest, 1))
    if not _are_paths(source, first):
        return [Lines("<lines>", chain(first, rest), not first or isinstance(first[0], str))]
    names: list[str] = []
    streams: list[ByteSource] = []
    for item in chain(first, rest):
        if isinstance(item, str | os.PathLike):
            names.append(as_name(item))
        else:
            streams += find_sources(item, storage_options)
    return _files(names, storage_options) + streams


def _is_table(source: object) -> bool:
    """A series is its lines."""
    is_stream = hasattr(source, "__arrow_c_stream__") and not hasattr(source, "dtype")
    return is_stream or isinstance(source, Mapping)


def _are_paths(items: Iterable[Any], first: list[Any]) -> bool:
    """A list of strings names files, unless they have line endings. An iterator gives lines."""
    if first and (isinstance(first[0], os.PathLike | ByteSource) or hasattr(first[0], "read")):
        return True
    if first and hasattr(first[0], "__arrow_c_stream__"):
        return True
    return isinstance(items, list | tuple | set | frozenset) and not any(
        isinstance(item, bytes) or (isinstance(item, str) and "\n" in item) for item in items
    )


def _files(names: Sequence[str], storage_options: Options) -> list[ByteSource]:
    """Each file once, however it is reached, and again each time that its name is repeated."""
    repeats: Counter[str] = Counter()
    reached: defaultdict[int, list[StoredFile]] = defaultdict(list)  # by the number of the repeat
    for name in names:
        files, is_glob = _expand(name, storage_options)
        spelling = name if is_url(name) else os.path.abspath(os.path.expanduser(name))
        reached[repeats[spelling]] += files
        repeats[spelling] += not is_glob
    return sorted(chain.from_iterable(map(_distinct, reached.values())), key=_sort_key)


def _sort_key(file: ByteSource) -> bytes:
    return os.fsencode(file.name)


def _distinct(files: list[StoredFile]) -> Iterable[StoredFile]:
    """One name for each file, and a symbolic link only if there is no other."""
    if len({file.key for file in files}) == len(files):
        return files
    kept: dict[Hashable, StoredFile] = {}
    for file in sorted(files, key=lambda file: (os.path.islink(file.name), _sort_key(file))):
        # Some mounts give many files one inode, so without hard links the real paths must agree.
        is_lone = isinstance(file, LocalFile) and file.status.st_nlink < 2
        kept.setdefault((file.key, is_lone and os.path.realpath(file.name)), file)
    return kept.values()


def _expand(name: str, storage_options: Options) -> tuple[list[StoredFile], bool]:
    """The files that a name stands for, and whether it is a glob."""
    if not is_url(name) and os.path.lexists(name):
        return [LocalFile(*file) for file in globs.files_under(name)], False
    find = partial(_remote_files, storage_options=storage_options) if is_url(name) else _local_files
    found = [find(pattern) for pattern in globs.alternatives(name)]
    if all(one.files is None for one in found):
        from fastmr.storage.remote import without_secrets

        raise _not_found("no file matches", without_secrets(name) if is_url(name) else name)
    return [file for one in found for file in one.files or ()], len(found) > 1 or found[0].is_glob


def _local_files(pattern: str) -> _Found:
    pattern = pattern if os.path.lexists(pattern) else os.path.expanduser(pattern)
    is_glob = globs.has_wildcard(pattern) and not os.path.lexists(pattern)
    if not is_glob:
        try:
            os.lstat(pattern)
        except OSError as error:
            if isinstance(error, PermissionError):
                raise
            raise _not_found("no such file or folder", pattern) from None
    paths = list(globs.matches(pattern)) if is_glob else [pattern]
    files = [LocalFile(*file) for path in paths for file in globs.files_under(path)]
    return _Found(files if paths else None, is_glob)


def _remote_files(url: str, storage_options: Options) -> _Found:
    from fastmr.storage.urls import files_at

    return _Found(*files_at(url, storage_options))


def _not_found(problem: str, name: str) -> FileNotFoundError:
    hint = Advice(" (lines are passed as an iterator, not a list)" if " " in name else "")
    return FileNotFoundError(errno.ENOENT, Message("{}{}", problem, hint), name)


def make_target(
    output: object,
    overwrite: bool,
    sources: Sequence[ByteSource],
    storage_options: Options,
    is_folder: Callable[[str], bool],
) -> Target | StreamTarget:
    """Check that a path or a URL may be written. Entering the target claims it."""
    if not isinstance(output, str | os.PathLike) or not os.fspath(output):
        raise JobError(f"an output is a path, a URL or an open file, not {output!r}")
    name = as_name(output)
    if is_url(name):
        from fastmr.storage.remote import Remote
        from fastmr.storage.remote_targets import RemoteTarget

        remote = Remote(name, storage_options)
        return RemoteTarget(remote, is_folder(remote.name), overwrite, sources)
    if is_stream(path := os.path.expanduser(name)):
        return NamedStream(path)
    return LocalTarget(name, is_folder(name), overwrite, sources)
