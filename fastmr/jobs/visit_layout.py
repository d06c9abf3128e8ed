"""How `access_count` reads files whose format it is not told."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias

from fastmr import api as mr
from fastmr.errors import Advice, Message, Option, printable
from fastmr.formats.by_name import HIT, format_by_name
from fastmr.formats.on_demand import w3c_log

Column: TypeAlias = int | str

MOST_FILES = 8  # whose first lines stand for all

_W3C_DIRECTIVES = ("#Version:", "#Software:", "#Fields:", "#Date:", "#Start-Date:", "#Remark:")
_FORMAT = Advice("format=", "--format")


class Layout(NamedTuple):
    format: mr.Format
    visitor: Column = 0
    field: Callable[[Column], mr.Expr] = mr.field


def find_layout(
    files: Sequence[Any], column: Column | None, weight: Column | None, options: mr.RunOptions
) -> Layout:
    has_names = isinstance(column, str) or isinstance(weight, str)
    if named := format_by_name(files, reads_fields=True):
        if column is None and named == mr.jsonl():
            raise mr.JobError(Message("name the visitor's field with {}", Option("column")))
        return Layout(named)
    if any(map(is_table, files)):
        if not (has_names or all(map(is_table, files))):
            raise mr.JobError(Message("only some of the files are .csv or .tsv: pass {}", _FORMAT))
        return Layout(mr.csv())
    lines = _sample_lines(files, options)
    if heads := [head for line in lines if (head := _head(line))]:
        return _access_log(heads, column, weight)
    if any(line.startswith(_W3C_DIRECTIVES) for line in lines):
        sep = _separator([line for line in lines if not line.startswith("#")])
        is_by_name = has_names or (column is None and any("c-ip" in line for line in lines))
        return _w3c_log(sep, _w3c_names(files, sep, options) if is_by_name else [])
    if has_names:
        return Layout(mr.csv())
    if _separator(lines):
        return Layout(mr.fields("\t", footer=None), field=lambda column: mr.field(column).strip())
    _refuse_table(lines)
    return Layout(mr.fields(footer=None))


def is_table(file: Any) -> bool:
    return re.search(r"(?i)\.[ct]sv(\.\w+)?$", file.name) is not None


def _sample_lines(files: Sequence[Any], options: mr.RunOptions) -> list[str]:
    """The first lines of a few files that have any, spread over the input."""
    step = len(files) // MOST_FILES + 1
    spread = chain.from_iterable(files[start::step] for start in range(step))
    found = filter(None, (mr.first_lines(file, **options) for file in spread))
    return list(chain.from_iterable(islice(found, MOST_FILES)))


def _separator(lines: Sequence[str]) -> str | None:
    """A tab, if all lines have as many and these are no mere padding."""
    counts = {line.count("\t") for line in lines}
    if len(counts) != 1 or 0 in counts or any(line.startswith("\t ") for line in lines):
        return None
    return "\t" if any("\t" in line.strip() and line[0] != "\t" for line in lines) else None


def _refuse_table(lines: Sequence[str]) -> None:
    """A CSV under another name, or in a pipe, would have pieces of rows for visitors."""
    for sep in ",;|":
        is_common = sum(sep in line for line in lines) > max(len(lines) / 2, 1)
        if is_common and any(sep in line.lstrip().partition(" ")[0] for line in lines):
            raise mr.JobError(
                Message(
                    "the first lines may be split at {} or at blanks: pass {} or {}",
                    repr(sep),
                    Advice("format=csv()", "--format csv"),
                    Advice("format=fields()", "--format fields"),
                )
            )


def _head(line: str) -> list[str]:
    """The words before the time, if this is a line of an access log."""
    hit = HIT.search(line)
    words = line[: hit.start()].split() if hit else []
    return words if len(words) >= 3 else []


def _access_log(heads: Iterable[list[str]], column: Column | None, weight: Column | None) -> Layout:
    """Names are those of the log's fields, and numbers count the words of a line."""
    kinds = {type(given) for given in (column, weight) if given is not None}
    if int not in kinds:
        return Layout(mr.access_log(strict=False), "host")
    starts_with_client = all(len(words) == 3 or words[1] == "-" for words in heads)
    if str not in kinds and (column is not None or starts_with_client):
        return Layout(mr.fields())
    advice = "in this log, give {} and {} both by name, such as 'host' and 'size', or by number"
    raise mr.JobError(Message(advice, Option("column"), Option("weight")))


def _w3c_log(sep: str | None, names: list[str]) -> Layout:
    def field(column: Column) -> mr.Expr:
        if isinstance(column, int):
            return mr.field(column)
        if column.lower() not in names:
            listed = printable(" ".join(names)) or "not named"
            raise mr.JobError(f"there is no column {column!r}; the log's fields are {listed}")
        return mr.field(names.index(column.lower()))

    format = w3c_log(sep, names) if names else mr.fields(sep, comment="#")
    return Layout(format, "c-ip" if "c-ip" in names else 0, field)


def _w3c_names(files: Sequence[Any], sep: str | None, options: mr.RunOptions) -> list[str]:
    """The names after `#Fields:`, which must fit every file."""
    names: list[str] = []
    for file in files:
        for line in mr.first_lines(file, **options):
            if line.startswith("#Fields:"):
                found = line.removeprefix("#Fields:").lower().split()
                names, fits = found, names in ([], found)
            else:
                fits = not names or line.startswith("#") or len(line.split(sep)) <= len(names)
            if not fits:
                raise mr.JobError(
                    f"the fields of {printable(file.name)} are not those that the first #Fields "
                    "line names: read it on its own, or give the columns by number"
                )
    return names
