"""Bad records: tasks collect them, and they get their file and line once all have ended."""

from __future__ import annotations

import io
import pickle
import re
import sys
import warnings
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from fastmr._shuffle import gather
from fastmr.core._memory import Buffer
from fastmr.core.bad_records import Problem
from fastmr.core.settings import MIB, Settings
from fastmr.errors import RecordError, SkippedRecordsWarning, UserCodeError
from fastmr.exchange.shuffle import ShuffleWriter
from fastmr.exchange.store import Store
from fastmr.execution.runner import Runner
from fastmr.execution.task import NO_LINE, BadRecord, Raised, TaskResult, is_ours
from fastmr.formats.base import Format, SplitLines
from fastmr.functions.registry import explain

BAD_RECORDS = "bad records"  # the exchange in which they are kept
_FATAL = (Problem.TOO_LONG, Problem.FIELDS_CHANGED)  # what follows them cannot be read right


class Stop(Exception):
    """Unwinds the kernels from a record that ends the task."""

    def __init__(self, record: BadRecord) -> None:
        self.record = record


class Misaligned(Exception):
    """A guess at a split's end lay inside quotes, so the scan must start again without guesses."""


class BadRecords:
    """Stops at a bad record, or counts it and perhaps keeps it, in the store like any rows."""

    def __init__(self, settings: Settings, store: Store, format: Format) -> None:
        self._format = format
        self._mode, self._room = settings.on_error, settings.budget.segment
        self._writer, self._kept = ShuffleWriter(store, 1), Buffer()
        self._count = 0
        self._first: BadRecord | None = None

    def begin(self, ordinal: int, ends_by_guess: bool) -> None:
        self._writer.ordinal, self._ends_by_guess = ordinal, ends_by_guess

    def add(self, line: int, record: bytes, problem: Any, value: bytes) -> None:
        is_misaligned = problem is Problem.UNCLOSED_QUOTE and self._ends_by_guess
        is_fatal = self._mode == "raise" or is_misaligned or not _is_skippable(problem, record)
        if is_fatal or self._first is None or self._mode == "keep":
            cause = problem.error if isinstance(problem, Raised) else None
            reason = problem.text if cause else self._reason(problem, value, record)
            bad = BadRecord(self._writer.ordinal, line, reason, b"", cause, is_misaligned)
            if is_fatal:
                raise Stop(bad)
            self._first = self._first or bad
            if self._mode == "keep":
                self._kept.extend(pickle.dumps(bad._replace(reason=str(reason), record=record)))
        self._count += 1
        if len(self._kept) > self._room:
            self._flush()

    def report(self, result: TaskResult[Any]) -> None:
        """Move what one split has given to its result."""
        self._flush()
        result.counts["records_skipped"], result.first_skipped = self._count, self._first
        if self._mode == "keep":
            result.outputs[BAD_RECORDS] = self._writer.take()
        self._count, self._first = 0, None

    def _reason(self, problem: Any, value: bytes, record: bytes) -> str:
        return self._format.add_hint(explain(problem, value, record), record)

    def _flush(self) -> None:
        if self._kept:
            bounds = np.array([0, len(self._kept)], np.uint32)
            self._writer.add_segment(self._kept.array(), bounds, np.zeros(1, np.uint32))
            self._kept = Buffer()


def _is_skippable(problem: Any, record: bytes) -> bool:
    """A broken quote that runs over a line break has swallowed an unknown number of records."""
    if problem is Problem.UNCLOSED_QUOTE or problem is Problem.TEXT_AFTER_QUOTE:
        return not re.search(rb"[\r\n]", record.rstrip(b"\r\n"))
    return problem not in _FATAL and not isinstance(problem, Raised)


class LineIndex:
    """Finds a bad record's file and line, from the lines of all the splits before it."""

    def __init__(self, splits: Iterable[SplitLines]) -> None:
        self._starts: list[tuple[int, int, str, int]] = []
        line = 0
        for split in sorted(splits):
            line = line if split.first_line is None else split.first_line
            self._starts.append((split.ordinal, split.at, split.name, line))
            line += split.lines

    def of(self, record: BadRecord) -> tuple[str, int]:
        found = bisect_left(self._starts, (record.ordinal, record.line + 1)) - 1
        _, at, name, start = self._starts[found]
        return name, start + record.line - at + 1


def folded(splits: Sequence[SplitLines]) -> list[SplitLines]:
    """One entry that leaves a `LineIndex` at the same line as these consecutive ones would."""
    start = max((n for n, split in enumerate(splits) if split.first_line is not None), default=0)
    lines = sum(split.lines for split in splits[start:])
    return [split._replace(lines=lines) for split in splits[start : start + 1]]


def raise_failure(result: TaskResult[Any]) -> None:
    """Raise the first bad record of a whole scan, if one ended it."""
    if failure := result.bad_record:
        if failure.is_misaligned:
            raise Misaligned
        if failure.line == NO_LINE:
            raise UserCodeError(failure.reason) from failure.cause
        path, line = LineIndex(result.lines).of(failure)
        if failure.cause:
            raise UserCodeError(failure.reason, path, line) from failure.cause
        raise RecordError(path, line, failure.reason)


def warn_of_skipped(scans: Sequence[TaskResult[Any]], kept_in: str | None) -> None:
    result = next((scan for scan in scans if scan.first_skipped), scans[0])
    if first := result.first_skipped:
        count = sum(scan.counts["records_skipped"] for scan in scans)
        where = f", listed in {kept_in}" if kept_in else ""
        example = RecordError(*LineIndex(result.lines).of(first), first.reason)
        start = f"skipped {count:,} bad record{'s' * (count > 1)}{where}. The first: "
        warnings.warn(SkippedRecordsWarning(start + example.message), stacklevel=_callers_level())


def _callers_level() -> int:
    """How far up the stack the user's code is."""
    level = 1
    while is_ours(sys._getframe(level).f_code.co_filename):
        level += 1
    return level


def kept_records(result: TaskResult[Any], runner: Runner) -> Iterator[tuple[str, int, str, bytes]]:
    """The path, line, reason and text of each that a whole scan kept, in input order."""
    if BAD_RECORDS not in result.outputs:
        return
    lines, kept = LineIndex(result.lines), runner.exchange([result.outputs[BAD_RECORDS]])
    for partition in kept.by_segment(MIB):
        for extents in partition.extents(partition.size, runner.stores[0]):
            stream = io.BytesIO(block := gather(extents).data)
            while stream.tell() < len(block):
                bad: BadRecord = pickle.load(stream)
                yield *lines.of(bad), bad.reason, bad.record
