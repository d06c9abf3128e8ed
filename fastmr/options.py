"""The options that every run takes."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from fastmr.errors import JobError, Message, Option, bad_option

MOST_PARTS = 10_000  # of an output; each worker holds a buffer for each

Path: TypeAlias = str | os.PathLike[str]
ProgressCallback: TypeAlias = Callable[[int, int | None], object]


class RunOptions(TypedDict, total=False):
    """The options that every job takes."""

    overwrite: bool
    partitions: int | None
    partition_by: str | Sequence[str] | None
    output_format: str | None
    workers: int | None
    memory: int | str | None
    temp_dir: Path | None
    encoding: str
    on_error: Literal["raise", "skip"] | Path
    progress: bool | ProgressCallback
    client: Any
    shuffle_dir: Path | None
    storage_options: Mapping[str, Any] | None
    split_size: int | None
    translate: bool


def check_options(options: RunOptions) -> None:
    for name in options.keys() - RunOptions.__annotations__.keys():
        known = ", ".join(RunOptions.__annotations__)
        raise JobError(f"there is no option {name!r}; beside a job's own, there are {known}")
    for name in ("workers", "partitions", "split_size"):
        value = options.get(name)
        if value is not None and not (type(value) is int and 0 < value < 2**31):
            raise bad_option(name, "a count of 1 or more", value)
    if (parts := options.get("partitions") or 1) > MOST_PARTS:
        raise bad_option("partitions", f"a count of at most {MOST_PARTS:,}", parts)
    by = options.get("partition_by")
    names = by if isinstance(by, list | tuple) else [by]
    if by is not None and not (names and all(isinstance(name, str) and name for name in names)):
        raise bad_option("partition_by", "the name of a column, or a list of them", by)
    if not isinstance(format := options.get("output_format"), str | None):
        raise bad_option("output_format", "an extension such as 'csv'", format)
    if not isinstance(translate := options.get("translate", True), bool):
        raise bad_option("translate", "True or False", translate)
    on_error = options.get("on_error", "raise")
    is_word = isinstance(on_error, str) and {".", "/"}.isdisjoint(on_error)
    if not isinstance(on_error, str | os.PathLike) or (
        is_word and on_error not in ("raise", "skip")
    ):
        raise bad_option("on_error", "'raise', 'skip' or a path like 'bad.csv'", on_error)
    for name, folder in [(name, options.get(name)) for name in ("temp_dir", "shuffle_dir")]:
        if folder is not None:
            _check_folder(name, folder)


def _check_folder(name: str, folder: object) -> None:
    if not isinstance(folder, str | os.PathLike):
        raise bad_option(name, "the path of a folder", folder)
    is_remote = name == "shuffle_dir" and "://" in str(folder)
    if not (is_remote or os.path.isdir(folder)):
        raise JobError(Message("{} is not a folder", Option(name, os.fspath(folder))))
