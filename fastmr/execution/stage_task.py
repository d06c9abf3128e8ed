"""The one task that runs every stage: from its input to its sinks."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from fastmr.core._batch import LimitReached
from fastmr.core._expand import BATCH_ROWS, Expand, Rebatch
from fastmr.core.types import INTEGER
from fastmr.errors import FastMRError
from fastmr.exchange.store import Store
from fastmr.execution._limit import Limit
from fastmr.execution.bad_records import Stop
from fastmr.execution.final_aggregate import FinalAggregate
from fastmr.execution.inputs import Attach, ReadInput, ScanInput, TaskInput
from fastmr.execution.merge_join import JoinInput
from fastmr.execution.pipeline import Pipeline
from fastmr.execution.python.stages import mapper_driver, reducer_input
from fastmr.execution.sinks import SINKS, WriteSink
from fastmr.execution.task import MOSTLY_PYTHON, Shared, TaskContext, TaskResult
from fastmr.execution.waiting_chunks import Chunks
from fastmr.formats.base import Split
from fastmr.functions.encoding import unencoded
from fastmr.functions.registry import most_added
from fastmr.plan.stages import FoldedGroups, JoinSides, Merge, PythonReduce, Read, Scan

# A row costs Python about twenty times as much, so beyond this share one worker's worth of threads
# would mostly wait for the GIL.
MOST_IN_PYTHON = 0.1

BATCHES_PER_SHARE = 16  # of a worker's memory, since a batch of long matches has several copies

INPUTS: dict[type, Callable[[Any, TaskContext, Store, Attach], TaskInput]] = {
    Scan: ScanInput,
    Read: ReadInput,
    Merge: FinalAggregate,
    JoinSides: JoinInput,
    PythonReduce: reducer_input,
    FoldedGroups: reducer_input,
}


def run_stage(
    context: TaskContext, splits: Iterable[Split], store: Store, shared: Shared
) -> Iterator[TaskResult[Chunks]]:
    """Give one result in all or, with `yields_per_split`, one or more for each split."""
    body = _StageBody(context, store, shared)
    input = INPUTS[type(context.stage.input)](context.stage.input, context, store, body.attach)
    total = TaskResult[Chunks](())
    for split in splits:
        result = yield from _run_split(context, input, body, split)
        if shared is not None and _is_mostly_python(result, context.settings.workers):
            shared[MOSTLY_PYTHON] = True
        if context.yields_per_split:
            yield result
        else:
            total.absorb(result)
        if result.bad_record or result.deferred_error:
            break
        del result  # its chunks may be large, and the next split can use their memory
    if not context.yields_per_split:
        if not total.bad_record:
            total.absorb(body.end_task())
        yield total


def _is_mostly_python(result: TaskResult[Any], workers: int) -> bool:
    counts = result.counts
    in_python = counts["records_in_python"] + counts["groups_in_python"]
    return in_python * workers > (counts["rows_out"] or counts["groups"]) * MOST_IN_PYTHON


def _run_split(
    context: TaskContext, input: TaskInput, body: _StageBody, split: Split
) -> Generator[TaskResult[Chunks], None, TaskResult[Chunks]]:
    """Yield an output's chunks as they come, and return the split's last result.

    With a limit there is only that one, since the split may have to be read again.
    """
    result = TaskResult[Chunks](())
    try:
        body.begin(split.ordinal, partial(input.current_file, split))
        with suppress(LimitReached):
            for _ in input.read(split):
                if body.writer and context.stage.limit is None:
                    yield TaskResult(body.writer.take())
        body.end_split(result)
    except Stop as stop:
        result.bad_record = stop.record
    except FastMRError as error:
        if not context.yields_per_split:
            raise
        result.deferred_error = error
        return result
    input.report(split, result)
    return result


class _StageBody:
    """What follows a stage's input: its conditions, its mapper, its limit and its sinks."""

    def __init__(self, context: TaskContext, store: Store, shared: Shared) -> None:
        self._stage = stage = context.stage
        self._sinks = [SINKS[type(sink)](sink, context, store, shared) for sink in stage.sinks]
        self.writer = next((sink for sink in self._sinks if isinstance(sink, WriteSink)), None)
        self._mapper = stage.mapper and mapper_driver(stage.mapper, stage.limit)
        self._records = Limit(None if self._mapper else stage.limit)
        self._expansion: Expand | None = None  # the first, whose parents are the records
        room = context.settings.memory // context.settings.workers // BATCHES_PER_SHARE
        self._batch_rows = room // (most_added(stage.input_nodes()) or 1) + 1

    def attach(self, pipeline: Pipeline) -> None:
        if self._batch_rows < BATCH_ROWS:
            pipeline.expand(Rebatch(INTEGER, self._batch_rows), {})
        for condition in self._stage.conditions:
            pipeline.filter(condition)
        if self._mapper is None:
            self._end(pipeline, counts_rows=True)
        else:
            self._mapper.attach(pipeline, self._count)
            self._end(self._mapper.pairs, counts_rows=False)
            self._mapper.pairs.connect()

    def _end(self, pipeline: Pipeline, counts_rows: bool) -> None:
        # Every bad record must be gone before any row is counted, limited or pointed at.
        pipeline.columns(unencoded(self._stage.sink_nodes()))
        if counts_rows:
            self._count(pipeline)
        for sink in self._sinks:
            sink.attach(pipeline)

    def _count(self, pipeline: Pipeline) -> None:
        pipeline.add(self._records)
        self._expansion = pipeline.mark_used()

    def begin(self, ordinal: int, current_file: Callable[[], str]) -> None:
        self._records.rows = 0
        if self._mapper:
            self._mapper.begin(ordinal, current_file)
        for sink in self._sinks:
            sink.begin(ordinal)

    def end_split(self, result: TaskResult[Chunks]) -> None:
        result.rows = result.counts["rows_out"] = self._records.rows
        if self._expansion:  # the counters are of records
            result.counts["rows_out"] = self._expansion.parents_used
        if self._mapper:
            self._mapper.report(result)
        for sink in self._sinks:
            sink.end_split(result)

    def end_task(self) -> TaskResult[Chunks]:
        result = TaskResult[Chunks](())
        for sink in self._sinks:
            sink.end_task(result)
        return result
