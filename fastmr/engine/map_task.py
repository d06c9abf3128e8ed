"""The map task: pieces of the input to segments."""

from __future__ import annotations

import pickle
import re
from collections.abc import Iterable
from typing import Any

from fastmr._convert import Converter
from fastmr._memory import Buffer
from fastmr._pipeline import Filter
from fastmr.engine.inputs import Input, ParquetInput, Piece, StoredInput, TextInput, fields_of
from fastmr.engine.outcomes import Outcome, Raised, Reject, Run, first_of
from fastmr.engine.sinks import Shared, make_sinks
from fastmr.engine.store import Channel, Store
from fastmr.io.splits import Split
from fastmr.spec.problems import Problem, explain


class _Stop(Exception):
    """Unwinds the kernels from a record that ends the task."""


def map_task(shared: Shared | None, run: Run, pieces: Iterable[Piece], store: Store) -> Outcome:
    plan, outcome = run.plan, Outcome()
    input, rejects = _make_input(run), Rejects(outcome, run, store)
    for condition in plan.filters:
        input.program.filter(condition)
    mapper = None
    if plan.mapping:
        from fastmr.engine.user_code import MapperDriver

        mapper = MapperDriver(plan, input.program)
    sinks = make_sinks(run, mapper.program if mapper else input.program, store, shared)
    outcome.channels = [sink.channel for sink in sinks] + [rejects.channel]
    input.program.connect(rejects.add)
    for piece in pieces:
        ordinal = piece.ordinal if isinstance(piece, Split) else piece.number << 32
        rejects.begin(ordinal, isinstance(piece, Split) and piece.ends_by_guess)
        sinks[0].channel.ordinal = ordinal
        try:
            if mapper:
                mapper.begin(ordinal)
            input.read(piece, store)
        except _Stop:
            return outcome
        finally:
            outcome.reports += input.reports(piece)
        if mapper:
            mapper.flush()
        if sinks[0].keeps_order:
            sinks[0].flush()
        rejects.flush()
        _count_piece(outcome, piece, input)
    for sink in sinks:
        sink.flush()
    _count_steps(outcome, input)
    if mapper:
        mapper.report(outcome)
    return outcome


def _make_input(run: Run) -> Input:
    if run.stored_sorts is not None:
        return StoredInput(run.plan, run.settings, run.stored_sorts)
    kind = ParquetInput if run.plan.format.name == "parquet" else TextInput
    return kind(run.plan, run.settings)


def _count_piece(outcome: Outcome, piece: Piece, input: Input) -> None:
    outcome.counts["records_read"] += input.records
    outcome.counts["empty_rows"] += input.program.reader.records - input.records
    if isinstance(piece, Split):
        outcome.counts["header_rows"] += piece.dialect.header_rows * piece.is_first
        if isinstance(input, TextInput):
            outcome.counts["bytes_read"] += piece.end - piece.start + len(piece.preamble)
        elif piece.is_first:
            outcome.counts["bytes_read"] += piece.source.size or 0


def _count_steps(outcome: Outcome, input: Input) -> None:
    for step in input.program.steps:
        if isinstance(step, Filter):
            outcome.counts["records_filtered"] += step.dropped
        elif isinstance(step, Converter):
            outcome.counts["missing_values"] += step.missing


class Rejects:
    """Stops at a bad record, or counts it and perhaps keeps it, in the store like any rows."""

    def __init__(self, outcome: Outcome, run: Run, store: Store) -> None:
        self._outcome, self._settings = outcome, run.settings
        self._fields = fields_of(run.plan)
        self.channel = Channel(store, 1)
        self._kept = Buffer()
        self._ends_by_guess = False

    def begin(self, ordinal: int, ends_by_guess: bool) -> None:
        self.channel.ordinal, self._ends_by_guess = ordinal, ends_by_guess

    def add(self, line: int, record: bytes, problem: Any, value: bytes) -> None:
        outcome, mode = self._outcome, self._settings.on_error
        is_misaligned = problem is Problem.UNCLOSED_QUOTE and self._ends_by_guess
        is_fatal = mode == "raise" or is_misaligned or not _is_skippable(problem, record)
        is_first = not outcome.first_skipped or self.channel.ordinal < outcome.first_skipped.ordinal
        if is_fatal or is_first or mode == "keep":
            cause = problem.error if isinstance(problem, Raised) else None
            reason = problem.text if cause else explain(problem, value, record, self._fields)
            reject = Reject(self.channel.ordinal, line, reason, b"", cause, is_misaligned)
            if is_fatal:
                outcome.failure = reject
                raise _Stop
            outcome.first_skipped = first_of([outcome.first_skipped, reject])
            if mode == "keep":
                self._kept.extend(pickle.dumps(reject._replace(record=record)))
        outcome.counts["records_skipped"] += 1
        if len(self._kept) > self._settings.budget.segment:
            self.flush()

    def flush(self) -> None:
        if self._kept:
            self.channel.keep(
                self._kept, bytes(4) + len(self._kept).to_bytes(4, "little"), bytes(4)
            )
            self._kept = Buffer()


def _is_skippable(problem: Any, record: bytes) -> bool:
    """A broken quote that runs over a line break has swallowed an unknown number of records."""
    if problem is Problem.UNCLOSED_QUOTE or problem is Problem.TEXT_AFTER_QUOTE:
        return not re.search(rb"[\r\n]", record.rstrip(b"\r\n"))
    return problem is not Problem.TOO_LONG and not isinstance(problem, Raised)
