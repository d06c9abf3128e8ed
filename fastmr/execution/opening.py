"""Opens a job's sources, and plans the job against what they turn out to hold."""

from __future__ import annotations

from collections.abc import Sequence

from fastmr.core.settings import Settings
from fastmr.execution.open_tables import open_tables
from fastmr.expr.search import expressions_in
from fastmr.formats.base import Dataset
from fastmr.formats.by_name import format_by_content, format_by_name
from fastmr.formats.join import join_in
from fastmr.plan.job_spec import JobSpec, Translation
from fastmr.plan.named_fields import named_fields
from fastmr.plan.planner import draft_nodes, make_plan
from fastmr.plan.stages import Plan
from fastmr.storage.replay import peekable
from fastmr.storage.sources import ByteSource, TableSource


def open_and_plan(
    job: JobSpec,
    sources: Sequence[ByteSource],
    settings: Settings,
    translation: Translation = Translation.NONE,
) -> tuple[Dataset, Plan]:
    if join := join_in(sources):
        from fastmr.execution.open_join import open_join  # which imports the planning of joins

        dataset = open_join(join, job, settings)
    elif any(isinstance(source, TableSource) for source in sources):
        dataset = open_tables(job.format, sources, settings)
    else:
        dataset = _open_files(job, sources, settings)
    return dataset, make_plan(job, dataset.format, settings.is_bytes, translation)


def _open_files(job: JobSpec, sources: Sequence[ByteSource], settings: Settings) -> Dataset:
    format, is_bytes = job.draft_format, settings.is_bytes
    if job.format is None:
        reads_fields = draft_nodes(job, format, is_bytes) is None
        sources = [peekable(source) for source in sources] if reads_fields else sources
        samples = any(expr.op == "sample" for expr in expressions_in(vars(job)))
        found = format_by_name(sources, reads_fields or samples)  # a header is no line to draw
        format = found or (reads_fields and format_by_content(sources, settings)) or format
    nodes = draft_nodes(job, format, is_bytes)
    return format.open(sources, named_fields(job) if nodes is None else nodes, settings)
