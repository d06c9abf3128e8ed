"""Finds a file's separator from its first rows, and from what the job reads."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastmr.errors import JobError, Message, Option
from fastmr.formats.csv._row_index import RowIndex
from fastmr.formats.csv.dialect import ONE_COLUMN, TAB, CsvOptions
from fastmr.formats.csv.headers import RequiredFields, Rows, by_names, cell, usual_width
from fastmr.formats.text import splits
from fastmr.formats.text.decoding import FilePrefix
from fastmr.functions._parse_number import is_missing_marker

SEPARATORS = (TAB, b";", b",", b"|")
FIRST_LOOK = 2 << 10  # bytes
ANY_WIDTH = 2**31 - 1

_MARKED_NUMBER = rb"[-+]?\d+([,.]\d+)+\D{0,4}"  # which decimal= or thousands= would make good


class Sample(NamedTuple):
    """A file's first rows, as one separator splits them."""

    separator: bytes
    rows: Rows
    texts: Sequence[bytes]
    ends: Sequence[int]  # offsets in the file


class Sampler(NamedTuple):
    options: CsvOptions
    head: FilePrefix
    start: int
    most: int  # rows

    def split(self, separator: bytes) -> Sample:
        """Weak quotes hide no tab from a table whose rows all have as many as each other."""
        if self.options.syntax(separator).has_weak_quotes:
            bare = self._read(separator, ANY_WIDTH)
            if usual_width(bare.rows)[1] == len(bare.rows):
                return bare
        return self._read(separator, None)

    def readings(self) -> Iterator[Rows]:
        """The rows, under each separator that the file may have."""
        given = self.options.sep
        for separator in [given.encode()] if given else (*SEPARATORS, ONE_COLUMN):
            yield self.split(separator).rows

    def _read(self, separator: bytes, width: int | None) -> Sample:
        """The first rows, or as many as there are in a size that does not depend on the reads."""
        index = RowIndex([], self.options, splits.WINDOW, splits.RECORD_LIMIT)
        index.configure(self.options.syntax(separator, width), ends_file=True)
        head, start, size = self.head, self.start, FIRST_LOOK
        while True:
            head.grow_to(start + size + 1)
            is_all = len(head.text) <= start + size
            text = np.frombuffer(head.text, np.uint8)[start : start + size]
            found = index.sample(text, is_all, self.most)
            enough = 1 << 20 if found else splits.RECORD_LIMIT
            if is_all or len(found) == self.most or size >= enough:
                rows, records, ends = zip(*found) if found else ((), (), ())
                return Sample(separator, rows, records, [start + end for end in ends])
            size *= 4 if size < 1 << 20 else 2


def separate(sampler: Sampler, needs: RequiredFields) -> Sample:
    if sampler.options.sep:
        return sampler.split(sampler.options.sep.encode())
    if _is_named_tsv(sampler.head.name):
        tabbed = sampler.split(TAB)
        if _has_fields(tabbed.rows, needs) and _converts(tabbed.rows, needs):
            return tabbed
    whole = sampler.split(ONE_COLUMN)
    seen = b"".join(whole.texts) if whole.texts else sampler.head.text
    samples = [sampler.split(separator) for separator in SEPARATORS if separator in seen]
    if not samples or _is_one_value(whole.rows, needs):
        return whole
    if fitting := [sample for sample in samples if _fit(sample.rows, needs)]:
        # One that fits every row beats one that misses the header, as a `;` inside values does.
        fitting = _best(fitting, lambda rows: _fit(rows, needs))
        fitting = _best(fitting, lambda rows: _converts(rows, needs))
        return _only(fitting, needs)
    # Titles or ragged rows leave no majority, yet one column may be surely wrong.
    least = max(needs.width, 2)
    samples = _best(samples, lambda rows: _has_fields(rows, needs))
    samples = _best(samples, lambda rows: sum(len(row) >= least for row in rows))
    is_first_split = any(len(row) > 1 for row in samples[0].rows[:1])
    has_split_header = is_first_split and (sampler.options.header or needs.is_distinct)
    wants_more = needs.optional or not _has_fields(whole.rows, needs)
    is_table = has_split_header or needs.accepts or wants_more
    return samples[0] if is_table else whole


def _is_named_tsv(path: str) -> bool:
    """The parts of our own folders are too, unless they have a format's extension."""
    stem, *extensions = path.lower().rpartition("/")[2].split(".")
    return "tsv" in extensions[-2:] or (stem.startswith("part-r-") and "csv" not in extensions)


def _best(samples: list[Sample], score: Callable[[Rows], int]) -> list[Sample]:
    if len(samples) == 1:
        return samples
    scores = [score(sample.rows) for sample in samples]
    return [sample for sample, points in zip(samples, scores) if points == max(scores)]


def _only(samples: list[Sample], needs: RequiredFields) -> Sample:
    """The first, unless another would give the job other fields."""
    first, *others = samples
    for other in () if needs.is_distinct else others:
        if _read_by_job(first.rows, needs) != _read_by_job(other.rows, needs):
            a, b = (Option("sep", sample.separator.decode()) for sample in (first, other))
            raise JobError(Message("two separators fit its first rows: choose {} or {}", a, b))
    return first


def _fit(rows: Rows, needs: RequiredFields) -> int:
    """2 if all the rows have one width above 1 and the job's fields, and 1 if most do."""
    width, count = usual_width(rows)
    is_table = width >= max(needs.width, 2) and 2 * count > len(rows) and _has_fields(rows, needs)
    return is_table and 1 + (count == len(rows))


def _has_fields(rows: Rows, needs: RequiredFields) -> bool:
    has_names = not needs.names or by_names(rows, needs.names) is not None
    return has_names and max(map(len, rows), default=0) >= needs.width


def _is_one_value(rows: Rows, needs: RequiredFields) -> bool:
    """Whether the commas are those of `21,5` or `Nov 28, 2017`, in a file of one column."""
    if len(needs.fields) != 1 or needs.width > 1 or needs.fields[0] not in needs.accepts:
        return False
    accepts = needs.accepts[needs.fields[0]]
    return 2 * sum(accepts(text) or is_missing_marker(text) for [text] in rows) >= len(rows)


def _converts(rows: Rows, needs: RequiredFields) -> bool:
    """Whether each field that the job converts holds a value in about half the rows, or more."""
    for field, index in needs.places(rows, needs.accepts):
        cells, accepts = [cell(row, index) for row in rows], needs.accepts[field]
        good = (
            accepts(c) or is_missing_marker(c) or re.fullmatch(_MARKED_NUMBER, c) for c in cells
        )
        if sum(map(bool, good)) < max(len(rows) // 2, 1):
            return False
    return True


def _read_by_job(rows: Rows, needs: RequiredFields) -> Rows:
    if needs.takes_rows:
        return rows
    fields = [*needs.fields, *(field for field in needs.optional if isinstance(field, int))]
    return [[cell(row, index) for row in rows] for _, index in needs.places(rows, fields)]
