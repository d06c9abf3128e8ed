"""A job: a description that can be run."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, Any, Protocol, TypeAlias, Unpack

from fastmr.execution.result_text import as_source
from fastmr.formats.base import Format
from fastmr.formats.join import Join
from fastmr.options import Path, RunOptions, check_options
from fastmr.plan.combined import check_aggregates
from fastmr.plan.explodes import check_explodes
from fastmr.plan.job_spec import JobSpec
from fastmr.plan.planner import draft_nodes
from fastmr.result import Result
from fastmr.run import run_job
from fastmr.storage.discover import find_sources
from fastmr.storage.sources import ByteSource, TableSource


class ArrowTable(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Source: TypeAlias = Path | IO[Any] | Iterable[Any] | ArrowTable | Join
Output: TypeAlias = Path | IO[Any] | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Job(JobSpec):
    """A frozen description of a MapReduce job. Mistakes in it raise `JobError` at once.

    format:   how the input divides into records, such as `csv()`. By default a record is a line,
              or what the files' names say if the job reads fields.
    where:    a condition that records must meet.
    key:      an expression, or a dict of named ones, to group by.
    value:    one or more expressions for a Python reducer; the whole record by default.
    reduce:   an aggregate or an expression over aggregates, a dict of named ones, or a
              `reducer(key, values)` that yields pairs.
    select:   the columns of a job with neither `key` nor `reduce`.
    map:      a `mapper(record)` that yields `(key, value)` pairs.
    combine:  a `combiner(key, values)` that may run on a mapper's pairs any number of times.
    columns:  names for the items of the keys, and then of the values, that Python code yields.
    order_by: result columns, each a name or `desc(name)`, or `first_seen()`. A job with no `key`,
              `reduce` or `map` also takes any field or expression.
    limit:    how many rows to keep.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        check_aggregates(self)
        check_explodes(self)
        draft_nodes(self, self.draft_format, is_bytes=False)

    def run(self, source: Source, output: Output = None, **options: Unpack[RunOptions]) -> Result:
        """Run on paths, globs, URLs, a file, an iterator of lines, a table, a `Result` or a join.

        output:     a .tsv, .txt, .csv, .jsonl or .parquet file, a folder, or an open file.
        overwrite:  replace an output that exists.
        partitions: how many parts a folder gets.
        partition_by: one or more columns, whose values each get a folder, as in Hive.
        output_format: the extension of a folder's parts, such as "parquet", or a stream's format.
        workers:    threads or processes; by default one for each CPU, up to one per 16 MB.
        memory:     the budget, such as "2GB"; by default, half of what this process may use.
        temp_dir:   where rows spill beyond the budget.
        encoding:   the input's codec, or "bytes".
        on_error:   "raise", "skip", or the path of a file for bad records.
        progress:   True for a bar, or a `callback(bytes_done, bytes_total)`.
        client:     a Dask client, to run on its cluster.
        shuffle_dir: a path or a URL that all its machines see, for large shuffles.
        storage_options: passed to fsspec for URLs.
        split_size: bytes of input in one piece of work.
        translate:  False calls Python's functions for every record, and translates none.
        """
        check_options(options)
        sources = _find(source, self.format, options)
        return Result(*run_job(self, sources, output, options))

    def explain(self) -> str:
        """For each Python function: that it is native, or the line that keeps it in Python."""
        from fastmr.plan.python.explain import explain  # which imports the translator

        return explain(self)


def _find(source: Source, format: Format | None, options: RunOptions) -> list[ByteSource]:
    found = find_sources(source, options.get("storage_options"))
    return [_resolved(one, format, options) for one in found]


def _resolved(source: ByteSource, format: Format | None, options: RunOptions) -> ByteSource:
    """The source, with a join's sides found in turn, or a Result's stored rows in its place."""
    if isinstance(source, Join):
        return source.with_inputs(lambda side: _find(side, None, options))
    if isinstance(source, TableSource) and isinstance(source.table, Result):
        return as_source(source.table._rows, format)
    return source
