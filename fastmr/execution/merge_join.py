"""The input of the stage that joins two partitioned sides."""

from __future__ import annotations

from collections.abc import Iterable

from fastmr.core.types import BYTES
from fastmr.exchange.shuffle import Partition
from fastmr.exchange.store import Store
from fastmr.exchange.stored_rows import SortedRows
from fastmr.execution._merge_join import MergeJoin
from fastmr.execution.inputs import Attach, TaskInput
from fastmr.execution.pipeline import Pipeline
from fastmr.execution.task import TaskContext
from fastmr.plan.joins import SIDE_ROW
from fastmr.plan.stages import JoinSides


class JoinInput(TaskInput):
    """Sorts each partition, which the sort splits again if it is large, and merges the sides."""

    def __init__(self, spec: JoinSides, context: TaskContext, store: Store, attach: Attach) -> None:
        self._kind, self._budget, self._store = spec.kind, context.settings.budget, store
        self._rows = SortedRows()
        sides = Pipeline(self._rows.reader)
        self._merge = MergeJoin(
            sides.columns(SIDE_ROW), BYTES, spec.kind, spec.width, self._budget.block, store.spill
        )
        sides.add(self._merge)
        sides.connect()
        attach(joined := Pipeline(self._merge))
        joined.connect()

    def read(self, split: Partition) -> Iterable[None]:
        self._rows.push_in_order(split, self._budget, self._store)
        self._merge.flush()
        self._kind.check(self._merge.has_repeats)
        return ()
