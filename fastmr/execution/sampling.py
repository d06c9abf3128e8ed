"""Chooses the splitters of a range exchange, by running its stage on a sample."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from fastmr.core._row_encoding import TEXT_END
from fastmr.exchange.shuffle import Partition, ShuffleIndex
from fastmr.exchange.sort import SAMPLES_PER_RANGE, choose_splitters, range_count
from fastmr.exchange.store import Store
from fastmr.execution.runner import Runner, Work
from fastmr.execution.stage_task import run_stage
from fastmr.execution.task import Shared, TaskContext, TaskResult
from fastmr.plan.stages import RangeExchange

PILOTS_PER_SAMPLE = 8  # a pilot is a smaller sample, which tells whether to take a whole one


class _Sample(NamedTuple):
    splitters: list[bytes]
    size: int  # of the rows that the stage gave


def sample_splitters(
    runner: Runner, context: TaskContext, sink: RangeExchange, index: ShuffleIndex
) -> list[bytes]:
    """The sink's splitters, from a few of `index`'s buckets. Hashed or random, they are fair."""
    budget, splitters = runner.settings.budget, list[bytes]()
    has_sample = np.count_nonzero(index.bucket_rows) > 1  # of one group, it is all or nothing
    if index.size / sink.share > budget.range and has_sample:
        wanted = SAMPLES_PER_RANGE * range_count(int(index.size / sink.share), budget)
        buckets = min(
            wanted * budget.buckets // int(index.bucket_rows.sum()) + 1, budget.sampled_buckets
        )
        if not _is_small(runner, context, sink, index.partition(0, buckets // PILOTS_PER_SAMPLE)):
            splitters = _run_on(runner, context, sink, index.partition(0, buckets)).splitters
    if sink.by_first_text:
        splitters = [b"".join(key.partition(TEXT_END)[:2]) for key in splitters]
    return sorted({*splitters, *sink.cuts})


def _is_small(runner: Runner, context: TaskContext, sink: RangeExchange, pilot: Partition) -> bool:
    """Whether one range will do, because the stage shrinks its rows, as a median does its values.

    Such rows are large and few, so a whole sample of them would be much of the stage's work.
    """
    if not pilot.size:
        return False
    size = _run_on(runner, context, sink, pilot).size * pilot.source.size / pilot.size
    return size / sink.share < runner.settings.budget.range


def _run_on(runner: Runner, context: TaskContext, sink: RangeExchange, rows: Partition) -> _Sample:
    share = sink.share * rows.high / runner.settings.budget.buckets
    return runner.run(partial(_sample, context, sink.name, share), Work.over([rows]))[0].value


def _sample(
    context: TaskContext,
    exchange: str,
    share: float,
    splits: Iterable[Partition],
    store: Store,
    _: Shared,
) -> Iterator[TaskResult[_Sample]]:
    """The splits are this `share` of all the stage's input."""
    [result], budget = run_stage(context, splits, store, None), context.settings.budget
    index = ShuffleIndex.of([result.outputs[exchange]])
    ranges = range_count(int(index.size / share), budget)
    splitters = choose_splitters(index.partition(0, 1), ranges, budget, store)
    index.release(store)
    yield TaskResult(_Sample(splitters, index.size))
