"""Small jobs that ask a source about an expression before the real job runs.

They use up no stream: its start is kept, and read again.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import fastmr as mr
from fastmr.aggregates.api import aggregates_in
from fastmr.core.settings import MIB, Settings
from fastmr.core.types import Kind
from fastmr.errors import AbsentFieldError
from fastmr.formats.by_name import FORMATS, format_of_side
from fastmr.formats.schema import named_format
from fastmr.formats.text.first_lines import read_start
from fastmr.formats.text.format import TextFormat
from fastmr.storage.sources import ByteSource, Lines

RECORDS = 20_000
STREAM_BYTES = MIB
READING_OPTIONS = (
    "encoding",
    "memory",
    "temp_dir",
    "workers",
    "client",
    "shuffle_dir",
    "storage_options",
)

Aggregates: TypeAlias = Callable[[mr.Expr], Sequence[mr.Expr]]  # of a text


class Records(NamedTuple):
    source: Any
    format: mr.Format | None
    is_all: bool = True  # or only a start


class Tally(NamedTuple):
    totals: Sequence[int]
    is_all: bool  # whether it has seen every record


class Sample:
    """`start` gives the first records anew each time. `whole` is None if they are a stream's."""

    def __init__(
        self, start: Callable[[], Records], whole: Records | None, options: mr.RunOptions
    ) -> None:
        self._start, self._whole, self._options = start, whole, options

    @property
    def can_read_all(self) -> bool:
        return self._whole is not None

    def kind(self, expr: mr.Expr) -> Kind | None:
        """None if it has a fault, which is left for the real job to raise."""
        with suppress(mr.FastMRError):
            return self._first(select={"value": expr}, limit=0)._columns["value"].kind
        return None

    def raises(self, expr: mr.Expr, error: mr.JobError) -> bool:
        """Whether the expression by itself is enough for this error."""
        if isinstance(error, AbsentFieldError):
            return expr.op == "field" and expr.params == (error.field,)
        try:
            self._first(limit=1, **{"reduce" if aggregates_in(expr) else "select": {"value": expr}})
        except mr.FastMRError as own:
            return str(own) == str(error)
        return False

    def tally_first(self, aggregates: Aggregates, text: mr.Expr, where: mr.Expr | None) -> Tally:
        """Over those of the first records that meet a condition. What cannot be told is 0."""
        totals = aggregates(mr.field("value"))
        with suppress(mr.FastMRError):
            kept = text if where is None else mr.when(where, text)
            values = self._first(select={"value": kept}, limit=RECORDS)
            is_all = len(values) < RECORDS and self._start().is_all
            return Tally(
                _totals(Records(values, None), totals, None, _small(self._options)), is_all
            )
        return Tally([0] * len(totals), is_all=False)

    def tally_all(self, aggregates: Aggregates, text: mr.Expr, where: mr.Expr | None) -> Tally:
        assert self._whole
        return Tally(_totals(self._whole, aggregates(text), where, self._options), is_all=True)

    def _first(self, **parts: Any) -> mr.Result:
        return _run(self._start(), _small(self._options), **parts)


def sample_of(
    inputs: Sequence[ByteSource], format: mr.Format | None, options: mr.RunOptions
) -> Sample:
    if all(named_format(input) == "xlsx" for input in inputs):  # which every job reads whole
        start: Callable[[], Records] = cache(lambda: _first_rows(inputs, format, options))
    else:
        start = _start_of(inputs, format, options)
    return Sample(start, None if _has_stream(inputs) else Records(inputs, format), options)


def sample_of_join(join: Any, format: mr.Format | None, options: mr.RunOptions) -> Sample:
    """A full join of each side's first rows has the values of both, whether or not they match."""
    sides = join.left.source, join.right.source

    @cache
    def start() -> Records:
        left, right = (_first_rows(side, format, options) for side in sides)
        on = list(zip(join.left.keys, join.right.keys))
        return Records(
            mr.join(left.source, right.source, on, "full"), None, left.is_all and right.is_all
        )

    return Sample(start, None if any(map(_has_stream, sides)) else Records(join, format), options)


def no_sample(options: mr.RunOptions) -> Sample:
    """For a join's keys, which come before there are joined records to look at."""
    return Sample(lambda: Records([], mr.csv(), is_all=False), None, options)


def starts_with_labels(input: ByteSource, format: mr.Format, options: mr.RunOptions) -> bool:
    """Whether a table's first row is all labels, above a column of numbers or dates.

    That is what a job which takes whole rows asks of a header.
    """
    with suppress(mr.FastMRError):
        _run(_start_of([input], format, options)(), _small(options), limit=0)
        return True
    return False


def is_empty(input: ByteSource, options: mr.RunOptions) -> bool:
    """Whether neither its name nor its content tells a format."""
    return named_format(input) not in FORMATS and not read_start(input, Settings.of(options), 1)


def _has_stream(inputs: Sequence[ByteSource]) -> bool:
    return any(input.is_one_shot for input in inputs)


def _first_rows(
    inputs: Sequence[ByteSource], format: mr.Format | None, options: mr.RunOptions
) -> Records:
    start = _start_of(inputs, format, options)
    format = format_of_side(start().source, format, Settings.of(options))
    rows = _run(start()._replace(format=format), _small(options), limit=RECORDS)
    return Records(rows, None, len(rows) < RECORDS and start().is_all)


def _start_of(
    inputs: Sequence[ByteSource], format: mr.Format | None, options: mr.RunOptions
) -> Callable[[], Records]:
    """Gives the same inputs each time, with the start of each stream in its place."""
    if not isinstance(format, TextFormat | None):
        return lambda: Records(inputs, format)

    @cache
    def text_of(stream: ByteSource) -> bytes:
        return read_start(stream, Settings.of(options), STREAM_BYTES)

    def stand_in(stream: ByteSource) -> ByteSource:
        text = text_of(stream)
        lines = text[: text.rfind(b"\n") + 1 or None] if is_cut(stream) else text
        return Lines(stream.name, [lines], is_decoded=True)

    def is_cut(input: ByteSource) -> bool:
        return input.is_one_shot and (input.is_live or len(text_of(input)) == STREAM_BYTES)

    def start() -> Records:
        sources = [stand_in(input) if input.is_one_shot else input for input in inputs]
        return Records(sources, format, not any(map(is_cut, inputs)))

    return start


def _small(options: mr.RunOptions) -> mr.RunOptions:
    return {**options, "workers": 1, "client": None}


def _totals(
    records: Records, aggregates: Sequence[mr.Expr], where: mr.Expr | None, options: mr.RunOptions
) -> list[int]:
    columns = {str(number): aggregate for number, aggregate in enumerate(aggregates)}
    [totals] = _run(records, options, where=where, reduce=columns)
    return [total or 0 for total in totals]


def _run(records: Records, options: mr.RunOptions, **parts: Any) -> mr.Result:
    """Bad records are left for the real job to report."""
    reading: Any = {name: value for name, value in options.items() if name in READING_OPTIONS}
    with warnings.catch_warnings(action="ignore", category=mr.SkippedRecordsWarning):
        job = mr.Job(format=records.format, **parts)
        return job.run(records.source, on_error="skip", **reading)
