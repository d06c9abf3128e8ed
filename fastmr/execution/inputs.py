"""The heads of a task's pipelines: one kind for each input that a stage can have."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Set
from functools import partial
from typing import Any, TypeAlias

from fastmr.core._array import ConstantStep
from fastmr.exchange.shuffle import Partition
from fastmr.exchange.store import Store
from fastmr.exchange.stored_rows import stored_rows
from fastmr.execution.bad_records import BadRecords
from fastmr.execution.pipeline import Pipeline, refuse
from fastmr.execution.task import TaskContext, TaskResult
from fastmr.expr.node import Node, walk
from fastmr.formats.base import Split
from fastmr.formats.schema import POSITION
from fastmr.functions._parse_number import Converter
from fastmr.plan.stages import Read, Scan

# Ends a pipeline with a stage's conditions and sinks. An input may do that to several, in turn.
Attach: TypeAlias = Callable[[Pipeline], None]


class TaskInput(ABC):
    @abstractmethod
    def read(self, split: Any) -> Iterable[None]:
        """Push a split's rows, perhaps pausing between its blocks."""

    def current_file(self, split: Any) -> str:
        """The name of the source whose rows are being pushed."""
        return str(split.name)

    def report(self, split: Any, result: TaskResult[Any]) -> None:  # noqa: B027
        """Say what is known of the split that was read last, even if that stopped halfway."""


class ScanInput(TaskInput):
    def __init__(self, scan: Scan, context: TaskContext, store: Store, attach: Attach) -> None:
        nodes, self._store = context.stage.input_nodes(), store
        self._scanner = scan.format.scanner(nodes + context.stage.output_nodes(), context.settings)
        self._bad_records = BadRecords(context.settings, store, scan.format)
        job_nodes = set(walk(nodes))
        origins = () if self._scanner.has_origins else job_nodes
        names = {n: ConstantStep(n.type, b"") for n in origins if n.op == "filename"}
        self._filenames = list(names.values())
        columns = {**self._scanner.columns, **{n: step.outputs[0] for n, step in names.items()}}
        positions = {n: self._scanner.position_step(n) for n in origins if _is_position(n)}
        columns |= {node: step.outputs[0] for node, step in positions.items()}
        pipeline = Pipeline(self._scanner.reader, columns)
        pipeline.steps += [*self._scanner.steps, *positions.values()]
        attach(pipeline)
        pipeline.connect(partial(_on_reject, job_nodes, self._bad_records))
        self._converters = [step for step in pipeline.all_steps if isinstance(step, Converter)]

    def read(self, split: Split) -> Iterator[None]:
        self._bad_records.begin(split.ordinal, self._scanner.ends_by_guess(split))
        for filename in self._filenames:
            filename.set(split.name.encode(errors="backslashreplace"))
        return self._scanner.read(split, self._store)

    def current_file(self, split: Split) -> str:
        return self._scanner.current_file(split)

    def report(self, split: Split, result: TaskResult[Any]) -> None:
        result.lines += self._scanner.lines(split)
        result.counts.update(self._scanner.counts(split))
        result.fields_seen |= self._scanner.fields_seen()
        self._bad_records.report(result)
        for converter in self._converters:
            result.counts["missing_values"] += converter.missing
            converter.missing = 0


def _is_position(node: Node) -> bool:
    return node.op == "source" and node.params[1] == POSITION


def _on_reject(
    job_nodes: Set[Node],
    bad_records: BadRecords,
    line: int,
    record: bytes,
    problem: Any,
    value: bytes,
) -> None:
    """What only an output cannot take is no bad record, or the result would depend on it."""
    is_the_outputs = isinstance(problem, Node) and problem not in job_nodes
    (refuse if is_the_outputs else bad_records.add)(line, record, problem, value)


class ReadInput(TaskInput):
    def __init__(self, read: Read, context: TaskContext, store: Store, attach: Attach) -> None:
        self._rows = stored_rows(read.block_width, context.stage.input_nodes())
        self._budget, self._store = context.settings.budget, store
        attach(pipeline := Pipeline(self._rows.reader, self._rows.columns))
        pipeline.connect()

    def read(self, split: Partition) -> Iterable[None]:
        self._rows.reader.begin(split.ordinal)
        self._rows.push_as_they_lie(split, self._budget, self._store)
        return ()
