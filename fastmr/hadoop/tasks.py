"""A Streaming job's tasks, which run on a thread or on a cluster's worker, perhaps twice."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import NamedTuple

from fastmr.exchange.shuffle import Partition
from fastmr.execution.counters import Clock
from fastmr.execution.executor import Executor
from fastmr.execution.result_set import ResultSet
from fastmr.execution.runner import Runner
from fastmr.execution.task import TaskResult
from fastmr.execution.write_stage import write_stream, writing_stage
from fastmr.expr.node import NEWLINE, constant
from fastmr.formats.base import Dataset
from fastmr.hadoop import counters
from fastmr.hadoop.child import Feeder
from fastmr.hadoop.conf import JobConf
from fastmr.hadoop.counters import Counts
from fastmr.hadoop.keys import LINE, key_and_value
from fastmr.hadoop.lines import InputSplit, lines_of
from fastmr.hadoop.plans import copying_stage, sorting_plan
from fastmr.hadoop.printed import Printed
from fastmr.hadoop.properties import Cut
from fastmr.output.base import Write
from fastmr.output.formats import OutputSpec
from fastmr.output.text import Verbatim
from fastmr.output.writer import compressing, encoding_pool
from fastmr.plan.stages import Stage
from fastmr.runners.threads import ThreadRunner
from fastmr.storage.sources import Blocks
from fastmr.storage.staged_file import staged_files, unique_name
from fastmr.storage.targets import OutputFile, StagingDir

COMBINER_SHARE = 4  # a combiner's sort keeps one in so many of a worker's retained bytes


class Part(NamedTuple):
    """One file of the output, to be written."""

    staging: StagingDir
    number: int
    threads: int  # that its task may use


def find_programs(conf: JobConf, *_: object) -> Iterator[TaskResult[None]]:
    """Fail if a program is missing where the tasks run."""
    for command in (conf.commands.mapper, conf.commands.combiner, conf.commands.reducer):
        if command is not None:
            conf.children().command(command)
    yield TaskResult(None)


def map_output(conf: JobConf, number: int, split: InputSplit, counts: Counts) -> Blocks:
    """The lines that one map task gives the shuffle."""
    attempt = _Attempt(conf, "m", number, counts)
    return attempt.combine(split) if conf.commands.combines else attempt.map(split)


def map_to_part(
    conf: JobConf, part: Part, split: InputSplit, *_: object
) -> Iterator[TaskResult[OutputFile]]:
    """A task of a job with no reducers."""
    attempt = _Attempt(conf, "m", part.number, Counts())
    yield attempt.write_part(part, partial(attempt.map_only, split))


def reduce_to_part(
    conf: JobConf, part: Part, rows: ResultSet, partitions: Iterable[Partition], *_: object
) -> Iterator[TaskResult[OutputFile]]:
    """`rows` describes the partitions, which the runner brings."""
    attempt = _Attempt(conf, "r", part.number, Counts())
    rows = rows._replace(partitions=list(partitions))
    yield attempt.write_part(part, partial(attempt.reduce, rows, part.threads))


class _Attempt:
    """One run of a task. It shares neither its counters nor its file with another."""

    def __init__(self, conf: JobConf, kind: str, number: int, counts: Counts) -> None:
        self._commands, self._properties = conf.commands, conf.properties
        self._settings, self._children = conf.settings, conf.children()
        self._environment, self._counts = conf.task_environment(kind, number), counts

    def map(self, split: InputSplit) -> Blocks:
        def feed(write: Write) -> None:
            lines = split.lines(self._settings)
            self._counts[counters.MAP_INPUT] += self._write(copying_stage([LINE]), lines, 1, write)

        file = dict.fromkeys(("mapreduce_map_input_file", "map_input_file"), split.url)
        return self._run(self._commands.mapper, feed, **file)

    def map_only(self, split: InputSplit, write: Write) -> None:
        records = self._rejoin(self.map(split), self._properties.cut("map"), write)
        self._counts[counters.MAP_OUTPUT] += records

    def combine(self, split: InputSplit) -> Blocks:
        """Sort the mapper's output on its own, and pass each partition through the combiner."""
        assert self._commands.combiner is not None
        with self._inner_runner(1, self._settings.budget.retained // COMBINER_SHARE) as runner:
            for rows in self._sorted(self.map(split), runner):
                self._counts[counters.MAP_OUTPUT] += rows.row_count
                self._counts[counters.COMBINE_INPUT] += rows.row_count
                if rows.row_count:
                    feed = partial(self._write_rows, rows, self._properties.to_reducer, 1)
                    yield from _ending_in_newline(self._run(self._commands.combiner, feed))

    def reduce(self, rows: ResultSet, threads: int, write: Write) -> None:
        self._counts[counters.REDUCE_INPUT] += rows.row_count
        if self._commands.reducer is None:
            self._write_rows(rows, self._properties.to_output, threads, write)
            self._counts[counters.REDUCE_OUTPUT] += rows.row_count
            return
        feed = partial(self._write_rows, rows, self._properties.to_reducer, threads)
        printed = self._run(self._commands.reducer, feed)
        if rows.row_count:
            records = self._rejoin(printed, self._properties.cut("reduce"), write)
            self._counts[counters.REDUCE_OUTPUT] += records
        else:
            for _ in printed:  # as in Hadoop, it runs, and what it prints is dropped
                pass

    def write_part(self, part: Part, feed: Feeder) -> TaskResult[OutputFile]:
        codec = self._properties.compression
        name = f"part-{part.number:05}" + (f".{codec}" if codec else "")
        with (
            staged_files(part.staging, [unique_name(name)]) as [file],
            encoding_pool(self._settings, part.threads) as pool,
            compressing(file.write, codec, pool) as write,
        ):
            feed(write)
        self._counts[counters.BYTES_WRITTEN] += file.size
        result = TaskResult(OutputFile(name, file.name, file.size))
        result.counts = self._counts
        return result

    def _run(self, command: str, feed: Feeder, **environment: str) -> Blocks:
        return self._children.run(command, self._environment | environment, feed, self._counts)

    def _sorted(self, printed: Blocks, runner: Runner) -> list[ResultSet]:
        """The mapper's rows for each reducer."""
        lines = lines_of([Printed(repr(self._commands.mapper), lambda _: printed)], runner.settings)
        plan, datasets = sorting_plan(self._properties.cut("map"), self._properties, lines)
        return Executor(runner, datasets, Clock()).execute(plan)

    def _write_rows(self, rows: ResultSet, separator: bytes, threads: int, write: Write) -> None:
        key, value = rows.schema.columns.values()
        if self._commands.aggregates:
            key = key_and_value(key, Cut(b":", 1))[1]
        texts = (key, constant(separator), value) if self._properties.cut("map").fields else (key,)
        self._write(*writing_stage(rows, OutputSpec(Verbatim([*texts, NEWLINE]))), threads, write)

    def _rejoin(self, printed: Blocks, cut: Cut, write: Write) -> int:
        """Cut a child's lines into key and value, join those for the output, and count them."""
        key, value = key_and_value(LINE, cut)
        texts = [key, constant(self._properties.to_output), value] if cut.fields else [key]
        lines = lines_of([Printed("a program's output", lambda _: printed)], self._settings)
        return self._write(copying_stage(texts), lines, 1, write)

    def _write(self, stage: Stage, dataset: Dataset, threads: int, write: Write) -> int:
        """Run a stage into a pipe or a part, and count its rows."""
        with self._inner_runner(threads, retained=0) as runner:
            return write_stream(runner, stage, dataset, write).rows

    @contextmanager
    def _inner_runner(self, threads: int, retained: int) -> Iterator[Runner]:
        """For a stage that one child's pipe needs, while the job's own threads wait on children."""
        budget = self._settings.budget._replace(retained=retained)
        runner = ThreadRunner(self._settings._replace(workers=threads, budget=budget))
        with closing(runner), self._children.cancelling(runner.cancel):
            yield runner


def _ending_in_newline(blocks: Blocks) -> Blocks:
    block = b"\n"
    with closing(blocks):
        for block in blocks:
            yield block
    if not block.endswith(b"\n"):
        yield b"\n"
