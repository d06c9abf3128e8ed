"""What the first records of a source say of an expression: its kind, and what its text spells."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import fastmr as mr
from fastmr.core.settings import MIB, Settings
from fastmr.core.types import Kind
from fastmr.execution.open_join import format_of_side
from fastmr.formats.schema import named_format
from fastmr.formats.text.first_lines import read_start
from fastmr.formats.text.format import TextFormat
from fastmr.storage.sources import ByteSource, Lines

RECORDS = 20_000
STREAM_BYTES = MIB
LARGE = 2**31  # a sum or a product of such integers soon has more digits than a float
DATE_LENGTH = len("2017-11-28")

_TEXT = mr.field("value")
_NUMBER = _TEXT.number(errors="missing")


class Digits(NamedTuple):
    are_whole: bool  # whether there are numbers, and none has a point or an exponent
    are_many: bool


class Sample:
    """Asks by small jobs, which use up no stream. An error is left for the real job to raise."""

    def __init__(
        self, source: Callable[[], Any], format: mr.Format | None, options: mr.RunOptions
    ) -> None:
        self._source, self._format = source, format
        self._options = _small(options)
        self.skips_errors = options.get("on_error", "raise") != "raise"

    def kind(self, expr: mr.Expr) -> Kind | None:
        with suppress(mr.FastMRError):
            return self._values(expr, 0)._columns["value"].kind
        return None

    def raises(self, expr: mr.Expr, error: mr.JobError) -> bool:
        """Whether the expression by itself is enough for this error."""
        try:
            self._values(expr, 1)
        except mr.FastMRError as own:
            return str(own) == str(error)
        return False

    def digits(self, text: mr.Expr) -> Digits:
        has_fraction = _TEXT.contains(".") | _TEXT.contains("e") | _TEXT.contains("E")
        numbers, fractions, largest = self._tally(
            text,
            mr.count(_NUMBER),
            mr.count(has_fraction & ~_NUMBER.is_missing()),
            mr.max(abs(_NUMBER)),
        )
        return Digits(numbers > 0 and not fractions, largest >= LARGE)

    def spelling(self, text: mr.Expr) -> Kind:
        """What most values spell. With none to go by it is a number, so other text is an error."""
        time = _TEXT.time(errors="missing")
        is_word = _NUMBER.is_missing() & time.is_missing() & (_TEXT.strip() != "")
        numbers, times, words, padded, shortest, longest = self._tally(
            text,
            mr.count(_NUMBER),
            mr.count(time),
            mr.count_distinct(mr.when(is_word, _TEXT)),  # so that many an NA counts once
            mr.count(_TEXT.startswith("0") & _TEXT.isdigit() & (_TEXT.len() > 1)),
            mr.min(_TEXT.len()),
            mr.max(_TEXT.len()),
        )
        if words > max(numbers, times) or (padded and shortest == longest):
            return Kind.TEXT
        if times > numbers:
            return Kind.DATE if longest <= DATE_LENGTH else Kind.TIME
        return Kind.NUMBER

    def _tally(self, text: mr.Expr, *aggregates: mr.Expr) -> list[float]:
        """Of its first values. What cannot be told is 0."""
        with suppress(mr.FastMRError):
            job = mr.Job(reduce={str(number): one for number, one in enumerate(aggregates)})
            [tallies] = _run(job, self._values(text, RECORDS), self._options)
            return [tally or 0 for tally in tallies]
        return [0] * len(aggregates)

    def _values(self, expr: mr.Expr, limit: int) -> mr.Result:
        job = mr.Job(format=self._format, select={"value": expr}, limit=limit)
        return _run(job, self._source(), self._options)


def sample_of(
    inputs: Sequence[ByteSource], format: mr.Format | None, options: mr.RunOptions
) -> Sample:
    if all(named_format(input) == "xlsx" for input in inputs):  # which every job reads whole
        return Sample(cache(lambda: _first_rows(inputs, format, options)), None, options)
    return Sample(_start_of(inputs, format, options), format, options)


def sample_of_join(
    sides: Sequence[Sequence[ByteSource]], on: Any, format: mr.Format | None, options: mr.RunOptions
) -> Sample:
    """A full join of each side's first rows has the values of both, whether or not they match."""

    @cache
    def joined() -> object:
        left, right = (_first_rows(side, format, options) for side in sides)
        return mr.join(left, right, on, "full")

    return Sample(joined, None, options)


def _first_rows(
    inputs: Sequence[ByteSource], format: mr.Format | None, options: mr.RunOptions
) -> mr.Result:
    start = _start_of(inputs, format, options)
    format = format_of_side(start(), format, Settings.of(options))
    return _run(mr.Job(format=format, limit=RECORDS), start(), _small(options))


def _start_of(
    inputs: Sequence[ByteSource], format: mr.Format | None, options: mr.RunOptions
) -> Callable[[], Sequence[ByteSource]]:
    """Gives the same inputs each time, with the start of each stream in its place."""
    if not isinstance(format, TextFormat | None):
        return lambda: inputs

    @cache
    def text_of(stream: ByteSource) -> bytes:
        return read_start(stream, Settings.of(options), STREAM_BYTES)

    return lambda: [
        Lines(input.name, [text_of(input)], is_decoded=True) if input.is_one_shot else input
        for input in inputs
    ]


def _small(options: mr.RunOptions) -> mr.RunOptions:
    """The options that bear on how records are read, and in how much memory."""
    return mr.RunOptions(
        encoding=options.get("encoding", "utf-8"),
        memory=options.get("memory"),
        temp_dir=options.get("temp_dir"),
        on_error="skip",
        workers=1,
    )


def _run(job: mr.Job, source: mr.Source, options: mr.RunOptions) -> mr.Result:
    with warnings.catch_warnings(action="ignore", category=mr.SkippedRecordsWarning):
        return job.run(source, **options)
