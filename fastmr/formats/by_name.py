"""The format of a job that names none."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from fastmr.core.settings import Settings
from fastmr.errors import Advice, JobError, Message, printable
from fastmr.formats.base import Format
from fastmr.formats.csv.format import csv
from fastmr.formats.jsonl.format import jsonl
from fastmr.formats.on_demand import access_log, excel, parquet
from fastmr.formats.schema import named_format
from fastmr.formats.text.first_lines import MOST_BYTES, read_first_lines, read_start
from fastmr.storage.sources import ByteSource, TableSource

FORMATS: dict[str | None, Callable[[], Format]] = {
    "csv": csv,
    "tsv": csv,
    "jsonl": jsonl,
    "parquet": parquet,
    "xlsx": excel,
}
BINARY = {parquet, excel}  # these have no lines, whatever the job reads
# A line of an access log: a time in brackets, a request in quotes that JSON may escape,
# and a status.
HIT = re.compile(r' \[[^][]+\] \\?".*?" \d{3}\b')


def format_by_name(sources: Sequence[ByteSource], reads_fields: bool) -> Format | None:
    """The one that the files' names promise."""
    makers = {FORMATS.get(named_format(source)) for source in sources}
    if not (reads_fields or makers & BINARY):
        return None
    if len(makers - {None}) > 1:
        advice = Advice("format=", "--format")
        raise JobError(Message("the files' names promise several formats: pass {}", advice))
    make = next(filter(None, makers), None)
    return make() if make and (len(makers) == 1 or make in BINARY) else None


def format_by_content(sources: Sequence[ByteSource], settings: Settings) -> Format | None:
    """The one that the first line shows, if no name promises another."""
    if any(named_format(s) in FORMATS or isinstance(s, TableSource) for s in sources):
        return None
    first = next((line for s in sources for line in _first_lines(s, settings)), "")
    return access_log() if HIT.search(first) else None


def _first_lines(source: ByteSource, settings: Settings) -> list[str]:
    """A live stream is not kept waiting for more than the first."""
    if source.is_live and source.is_one_shot:
        line = read_start(source, settings, MOST_BYTES).partition(b"\n")[0]
        if line.strip(b"\0\r\t "):
            return [line.decode(errors="replace")]
    return read_first_lines(source, settings)


def format_of_side(sources: Sequence[ByteSource], own: Format | None, settings: Settings) -> Format:
    """The job's own format holds unless the files' names promise another kind."""
    named = format_by_name(sources, reads_fields=True)
    format = named if named and type(named) is not type(own) else own
    if format := format or format_by_content(sources, settings):
        return format
    advice = Advice("join() a pair such as formats=(csv(), csv())", "--format")
    name = sources[0].name if sources else "a side with no files"
    raise JobError(
        Message("the name of {} does not tell its format: give {}", printable(name), advice)
    )
