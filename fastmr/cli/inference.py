"""Type inference: whether a text's values are integers, floats, dates, times or words.

The kind is that of all the values. The first ones give a guess, which stands only if the job would
stop at a value that refutes it. Any other is settled by a scan of the input or, for a stream, by
the user.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import fastmr as mr
from fastmr.cli.sample import Aggregates, Sample, Tally
from fastmr.core.types import Kind

FEW_WORDS = 3  # different ones, which may only stand for values that are lacking: "pending"

MISSING = r"(?i)^\s*(na|n/a|nan|null|none|-|\\n)?\s*$"
# What converts only with an option, and would be ranked wrongly as text: 1,5 or $9 or 01/02/2017.
NUMBER_LIKE = (
    r"^[-+−(]?[$€£¥]? ?-?([0-9]+|[0-9]{1,3}([,' \xa0\u202f][0-9]{2,3})+)([.,][0-9]+)?"
    r"\s?([%€)-]|°?[a-zA-Z]{1,3})?$|^-?[0-9]{1,3}(\.[0-9]{3})+,[0-9]+$"
)
TIME_LIKE = (
    r"(?i)^([0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}|"
    r"([a-z]+,? )?([0-9]{1,2}[- /])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
    r"[- /]+[0-9]{1,4})([^0-9]|$)"
)
CLOCK = r"^[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?$"  # as text, 09:05 ranks rightly, and 9:05 does not

Tallier: TypeAlias = Callable[[Aggregates], Tally]


class Spelling(NamedTuple):
    kind: Kind
    is_all: bool  # whether every value has been seen
    is_safe: bool  # whether later values can only bear it out, or stop the job
    is_code: bool = False  # digits of one length, some of which start with 0


class Inference:
    """`is_thorough` scans rather than guesses. So does a job that skips what refutes a guess."""

    def __init__(self, sample: Sample, skips_errors: bool, is_thorough: bool) -> None:
        self._sample, self._skips_errors = sample, skips_errors
        self._scans = sample.can_read_all and (is_thorough or skips_errors)
        self.where: mr.Expr | None = None  # the records whose values count
        self.has_guessed = False

    def are_integers(self, texts: Sequence[mr.Expr]) -> bool:
        """Whether no value of these has a fraction."""
        unsure = []
        for text in texts:
            (fractions, *_), is_all = self._first_fractions(text)
            if fractions:
                return False
            unsure += [] if is_all else [text]
        if self._scans:
            tallies = (self._sample.tally_all(_fractions, text, self.where) for text in unsure)
            return not any(tally.totals[0] for tally in tallies)
        if unsure and self._skips_errors:
            raise mr.JobError(
                "a later value may have a fraction, and --on-error would skip it: "
                "say which the numbers are, with int() or float()"
            )
        self.has_guessed |= bool(unsure)
        return True

    def spelling(self, text: mr.Expr) -> Kind:
        """What most values spell: a number, a date, a time, or else text."""
        first = _spelling(partial(self._sample.tally_first, text=text, where=self.where))
        if first.is_all:
            return first.kind
        if self._scans or (self._sample.can_read_all and not first.is_safe):
            return _spelling(partial(self._sample.tally_all, text=text, where=self.where)).kind
        if first.is_code:
            raise mr.JobError(
                "the first values may be codes, or numbers with zeros in front: "
                "say which, with str() or int()"
            )
        self.has_guessed = True
        # A date would drop a later value's hour.
        return Kind.TIME if first.kind is Kind.DATE else first.kind

    def _first_fractions(self, text: mr.Expr) -> Tally:
        """A stream gets no second run, so `12.00` counts as one.

        If `where` keeps none of its first numbers, those that it drops count too.
        """
        tally = self._sample.tally_first(_fractions, text, self.where)
        if tally.is_all or self._sample.can_read_all:
            return tally
        tally = self._sample.tally_first(_points, text, self.where)
        return tally if tally.totals[1] else self._sample.tally_first(_points, text, None)


def _has_point(text: mr.Expr) -> mr.Expr:
    return (text.contains(".") | text.contains("e") | text.contains("E")) & _is_number(text)


def _points(text: mr.Expr) -> list[mr.Expr]:
    """How many numbers have a point or an exponent, and how many there are."""
    text = text.replace(",", ".")
    return [mr.count(_has_point(text)), mr.count(_is_number(text))]


def _fractions(text: mr.Expr) -> list[mr.Expr]:
    """How many numbers only a float can hold. `1,5` is one, so that its error names `decimal`."""
    text = text.replace(",", ".")
    is_fraction = text.integer(errors="missing").is_missing() & _has_point(text)
    return [mr.count(is_fraction)]


def _spelling(tally: Tallier) -> Spelling:
    """With no values to go by it is a number, so that other text is an error."""
    (numbers, padded, shortest, longest, times, timed, others), is_all = tally(_plain_values)
    unparsed = tally(_other_values).totals if others else [0] * 5
    number_likes, time_likes, clocks, short_clocks, words = unparsed
    time_likes += clocks if short_clocks else 0
    if words > max(numbers + number_likes, times + time_likes):
        return Spelling(Kind.TEXT, is_all, is_safe=words > FEW_WORDS and not clocks)
    if times + time_likes > numbers + number_likes:
        kind = Kind.TIME if timed or time_likes else Kind.DATE
        return Spelling(kind, is_all, is_safe=kind is Kind.TIME)
    if padded and shortest == longest:
        return Spelling(Kind.TEXT, is_all, is_safe=False, is_code=True)
    return Spelling(Kind.NUMBER, is_all, is_safe=shortest != longest)


def _is_number(text: mr.Expr) -> mr.Expr:
    return ~text.number(errors="missing").is_missing()


def _is_time(text: mr.Expr) -> mr.Expr:
    return ~_is_number(text) & ~text.time(errors="missing").is_missing()


def _is_other(text: mr.Expr) -> mr.Expr:
    return ~_is_number(text) & text.time(errors="missing").is_missing() & (text != "")


def _plain_values(text: mr.Expr) -> list[mr.Expr]:
    """Of the numbers: all, the padded, and their lengths. The times: all, and with an hour."""
    length, time = mr.when(_is_number(text), text.len()), text.time(errors="missing")
    return [
        mr.count(_is_number(text)),
        mr.count(text.startswith("0") & text.isdigit() & (text.len() > 1)),
        mr.min(length),
        mr.max(length),
        mr.count(_is_time(text)),
        mr.count(_is_time(text) & (text.contains(":") | (time != time.day()))),
        mr.count(_is_other(text)),
    ]


def _other_values(text: mr.Expr) -> list[mr.Expr]:
    """Those like numbers and like times, the clocks, the short ones, and the different words."""
    other = mr.when(_is_other(text) & ~text.matches(MISSING), text)
    is_number, is_time = other.matches(NUMBER_LIKE), other.matches(TIME_LIKE)
    words = mr.count_distinct(mr.when(~is_number & ~is_time, other))
    is_clock = other.matches(CLOCK)
    return [*map(mr.count, (is_number, is_time, is_clock, is_clock & (other[1] == ":"))), words]
