"""Opens a job's sources, and plans the job against what they turn out to hold."""

from __future__ import annotations

from collections.abc import Sequence

from fastmr.core.settings import Settings
from fastmr.errors import JobError
from fastmr.execution.result_list import ResultListFormat
from fastmr.execution.result_set import ResultSet
from fastmr.formats.base import Dataset
from fastmr.formats.by_name import format_by_content, format_by_name
from fastmr.formats.tables.memory import MemoryFormat
from fastmr.formats.text.lines import WordFormat
from fastmr.plan.job_spec import JobSpec
from fastmr.plan.named_fields import named_fields
from fastmr.plan.planner import draft_nodes, make_plan
from fastmr.plan.stages import Plan
from fastmr.storage.replay import peekable
from fastmr.storage.sources import ByteSource, TableSource


def open_and_plan(
    job: JobSpec, sources: Sequence[ByteSource], settings: Settings
) -> tuple[Dataset, Plan]:
    if any(isinstance(source, TableSource) for source in sources):
        return _open_tables(job, sources, settings)
    format, is_bytes = job.draft_format, settings.is_bytes
    if job.format is None:
        reads_fields = draft_nodes(job, format, is_bytes) is None
        sources = [peekable(source) for source in sources] if reads_fields else sources
        found = format_by_name(sources, reads_fields)
        format = found or (reads_fields and format_by_content(sources, settings)) or format
    nodes = draft_nodes(job, format, is_bytes)
    dataset = format.open(sources, named_fields(job) if nodes is None else nodes, settings)
    return dataset, make_plan(job, dataset.format, is_bytes)


def _open_tables(
    job: JobSpec, sources: Sequence[ByteSource], settings: Settings
) -> tuple[Dataset, Plan]:
    """Their columns are the job's fields, whatever its format."""
    tables = [source.table for source in sources if isinstance(source, TableSource)]
    results = [table for table in tables if isinstance(table, ResultSet)]
    if len(tables) < len(sources) or 0 < len(results) < len(tables):
        raise JobError("files, Results and tables cannot be mixed in one source")
    if isinstance(job.format, WordFormat):
        raise JobError("this source has columns, and no text to find words in: write() it first")
    if len(results) == 1:
        dataset = results[0].dataset()
    elif results:
        dataset = ResultListFormat.dataset(results, settings)
    else:
        dataset = MemoryFormat().open(sources, (), settings)
    return dataset, make_plan(job, dataset.format, settings.is_bytes)
