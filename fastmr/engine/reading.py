"""Binds a job to its source, and runs the map phase over it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

from fastmr.engine.inputs import needs_of
from fastmr.engine.map_task import map_task
from fastmr.engine.outcomes import Outcome, Run, first_of
from fastmr.engine.settings import LEAST_SPLIT, MOST_SPLIT, Settings
from fastmr.engine.sinks import Shared
from fastmr.engine.table import Table
from fastmr.engine.threads import Lane, OnDone, Threads
from fastmr.errors import InputError, JobError, printable
from fastmr.io.dialect import Dialect
from fastmr.io.headers import Needs
from fastmr.io.sources import LocalFile, Source
from fastmr.io.splits import BLOCK, PlacedSource, Split, Splitter, place
from fastmr.io.text import compression, is_plain
from fastmr.spec.binding import FieldsUnknown, Schema, free_name, loose_name
from fastmr.spec.description import Description
from fastmr.spec.formats import lines
from fastmr.spec.nodes import Node, Part, walk
from fastmr.spec.plans import Plan, make_plan

COMPRESSION_RATIO = 4  # a guess, for choosing how many workers to start


class TableReading:
    """Another job's result as the source."""

    preamble = b""

    def __init__(self, plan: Plan, table: Table, settings: Settings) -> None:
        if table.shape.view.where is not None:
            plan = plan._replace(filters=(table.shape.view.where, *plan.filters))
        self.run, self._partitions = Run(plan, settings, table.shape.sorts), table.partitions
        self.size = self.total = sum(partition.size for partition in table.partitions)

    @classmethod
    def of(cls, job: Description, table: Table, settings: Settings) -> TableReading:
        """Its columns are the fields, whatever the job's format."""
        if job.format.name == "words":
            raise JobError("a Result has columns, and no text to find words in: write() it first")
        schema = Schema(lines(), settings.encoding == "bytes", table.shape.view.columns)
        return cls(make_plan(job, schema), table, settings)

    def map(self, runner: Threads, on_done: OnDone) -> list[Outcome]:
        lanes = [Lane(partial(iter, self._partitions))]
        task = partial(map_task, Shared(self.size, self.run.settings))
        return runner.map(task, self.run, lanes, self.size, on_done)


class FileReading:
    """Files, open files or lines as the source."""

    def __init__(self, job: Description | Plan, sources: list[Source], settings: Settings) -> None:
        self._format, self._settings, self._inputs = job.format, settings, place(sources)
        sizes = [s.size * (COMPRESSION_RATIO if compression(s) else 1) for s in sources if s.size]
        self.size = None if any(source.is_pinned for source in sources) else sum(sizes)
        self.total = None if self.size is None else sum(source.size or 0 for source in sources)
        self._needs = Needs()
        self._is_python = isinstance(job, Description) and job.map is not None
        # A guess that proves wrong starts the phase again, which a pipe could not survive.
        self._guesses = bool(job.format.quote) and self.size is not None
        self._peeked: dict[Source, Iterator[Split]] = {}
        self._first: Dialect | None = None
        self.preamble = b""
        self.run = Run(job if isinstance(job, Plan) else self._bind(job), settings)

    def _bind(self, job: Description) -> Plan:
        schema = Schema(job.format, self._settings.encoding == "bytes")
        if job.format.name == "parquet":
            return make_plan(job, schema._replace(columns=self._parquet_columns(schema.is_bytes)))
        try:
            plan = make_plan(job, schema)
        except FieldsUnknown:  # the job takes the whole record, so the first file's header counts
            self._needs = needs_of(make_plan(job, schema._replace(header={}, is_final=False)))
            return make_plan(job, schema._replace(header=_columns_of(self._peek())))
        self._needs = needs_of(plan)
        if plan.is_verbatim:
            self._peek()
        return plan

    def _parquet_columns(self, is_bytes: bool) -> dict[str, Node]:
        from fastmr.io.parquet import open_parquet, parquet_types

        if not self._inputs:
            raise InputError("there is no Parquet file to take the columns from")
        with open_parquet(self._inputs[0].source) as file:
            types = parquet_types(file, is_bytes)
        return {name: Node("source", t, (), (Part.FIELD, name)) for name, t in types.items()}

    def _peek(self) -> Dialect | None:
        """The dialect of the first file that has rows. All the others must agree with it."""
        for placed in self._inputs:
            splits = self._splitter(1).splits(placed)
            first = next(splits)
            if placed.source.is_pinned:
                self._peeked[placed.source] = chain([first], splits)
            else:
                splits.close()
            if first.dialect.width or self._format.name != "csv":
                self._first, self.preamble = first.dialect, first.preamble
                break
        return self._first

    def map(self, runner: Threads, on_done: OnDone) -> list[Outcome]:
        task = partial(map_task, Shared(self.size, self._settings))
        outcomes = runner.map(task, self.run, self._lanes(runner), self.size, on_done)
        failure = first_of(outcome.failure for outcome in outcomes)
        if failure and failure.is_misaligned:
            for channels in zip(*(outcome.channels for outcome in outcomes)):
                runner.release(runner.shuffled(channels))
            self._guesses = False
            return self.map(runner, on_done)
        return outcomes

    def part(self, chosen: Container[Source]) -> FileReading:
        """A reading of some of the sources, whose records keep their ordinals."""
        part = copy.copy(self)
        part._inputs = [placed for placed in self._inputs if placed.source in chosen]
        return part

    def _lanes(self, runner: Threads) -> Iterator[Lane[Split]]:
        splitter, plan = self._splitter(runner.width), self.run.plan
        is_parquet = self._format.name == "parquet"
        takes_names = any(node.op == "filename" for node in walk(plan.source_nodes()))
        groups: Iterable[list[PlacedSource]] = ([placed] for placed in self._inputs)
        if len(self._inputs) > 1 and not (is_parquet or takes_names or plan.is_verbatim):
            from fastmr.io.bundles import bundled

            groups = bundled(self._inputs, splitter.encoding)
        for inputs in groups:
            source, splits = inputs[0].source, self._splits_of(inputs, splitter)
            if self._first is not None:
                splits = partial(_agreeing, splits, self._first, plan.is_verbatim)
            is_ranged = len(inputs) == 1 and (is_parquet or is_plain(source, splitter.encoding))
            yield Lane(splits, source.is_pinned, is_ranged, sum(i.source.size or 0 for i in inputs))

    def _splits_of(
        self, inputs: list[PlacedSource], splitter: Splitter
    ) -> Callable[[], Iterator[Split]]:
        if len(inputs) > 1:
            from fastmr.io.bundles import bundle_splits

            return partial(bundle_splits, splitter, inputs)
        if inputs[0].source in self._peeked:
            return partial(iter, self._peeked[inputs[0].source])
        if self._format.name == "parquet":
            from fastmr.io.parquet import parquet_splits

            return partial(parquet_splits, inputs[0])
        return partial(splitter.splits, inputs[0])

    def _splitter(self, workers: int) -> Splitter:
        """Splits are small enough to share out evenly, and large enough to hide Python's part."""
        settings, least = self._settings, LEAST_SPLIT // (4 if self._is_python else 1)
        shares = 3 if self._is_python else 16  # a process starts each split with empty tables
        # The last term keeps the splits of terabytes few enough to list.
        even = max(
            min((self.size or 0) // (shares * workers), MOST_SPLIT), least, (self.size or 0) >> 17
        )
        held = min(BLOCK // (4 if self._is_python else 1), settings.budget.block)
        if not all(isinstance(placed.source, LocalFile) for placed in self._inputs):
            even = min(even, settings.budget.table // 4 + held)  # a remote range is held whole
        size = settings.split_size
        return Splitter(
            self._format,
            self._needs,
            settings.encoding,
            size or even,
            min(size or held, held),
            self._guesses,
            1 if size or self._is_python else 2 * workers,
        )


def _columns_of(dialect: Dialect | None) -> Mapping[str, int | str]:
    """Names for a CSV's columns. One that the header repeats or leaves blank goes by index."""
    if dialect is None:
        return {"field_0": 0}
    names: Sequence[str] = dialect.names or [""] * (dialect.width or 1)
    columns: dict[str, int | str] = {}
    for index, name in enumerate(names):
        is_new = name and name not in columns
        title = name if is_new else free_name(f"{name or 'field'}_{index}", {*names, *columns})
        columns[title] = name if name and names.count(name) == 1 else index
    return columns


def _agreeing(
    splits: Callable[[], Iterator[Split]], first: Dialect, is_verbatim: bool
) -> Iterator[Split]:
    def columns(dialect: Dialect) -> tuple[Any, ...]:
        names = [loose_name(name) for name in dialect.names or ()]
        return (dialect.separator, names) if is_verbatim else sorted(names), dialect.width

    for split in splits():
        if split.is_first and split.dialect.width and columns(split.dialect) != columns(first):
            raise InputError(
                f"{printable(split.source.name)} has other columns or another separator than the "
                "first file, and the job takes whole records: run it on each, or select fields"
            )
        yield split
