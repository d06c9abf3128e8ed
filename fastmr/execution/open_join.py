"""Opens the sides of a join: first for their columns, and then for what the job reads."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from fastmr.core.settings import Settings
from fastmr.errors import JobError
from fastmr.execution.open_tables import NO_WORDS, open_tables
from fastmr.expr.node import Node, source, walk
from fastmr.formats.base import Columns, Dataset
from fastmr.formats.by_name import format_of_side
from fastmr.formats.join import KINDS, Join, JoinSide, join_in
from fastmr.formats.schema import OPTIONAL
from fastmr.formats.text.format import TextFormat
from fastmr.formats.text.lines import WordFormat
from fastmr.functions.registry import needs_order
from fastmr.plan.job_spec import JobSpec
from fastmr.plan.join_columns import JoinedColumns, OpenSide
from fastmr.plan.join_schema import JoinFormat
from fastmr.plan.named_fields import named_fields
from fastmr.plan.planner import draft_nodes, make_plan
from fastmr.plan.stages import HashExchange, Stage
from fastmr.storage.replay import Replay
from fastmr.storage.sources import ByteSource, TableSource


class _Draft(NamedTuple):
    """A source that is open for its columns, without which a job cannot say what it reads."""

    dataset: Dataset
    columns: Columns
    open: Callable[[Sequence[Node], bool], Dataset]  # for these nodes, and perhaps for whole rows


def open_join(join: Join, job: JobSpec, settings: Settings) -> Dataset:
    """The table is the right side's, unless the left is smaller and the job cannot tell."""

    def scan_of(draft: _Draft) -> Stage:
        return make_plan(job, draft.dataset.format, settings.is_bytes).stages[0]

    left, right = (_draft_side(side, job, settings) for side in (join.left, join.right))
    if isinstance(job.format, WordFormat) and not isinstance(left.dataset.format, WordFormat):
        raise JobError(NO_WORDS)
    scan = scan_of(draft := _joined(join, left, right, settings))
    sizes = left.dataset.size, right.dataset.size
    is_left_smaller = sizes[0] is not None and (sizes[1] is None or sizes[0] < sizes[1] // 2)
    if join.kind == KINDS["inner"] and is_left_smaller and _is_symmetric(scan):
        scan = scan_of(draft := _joined(join, left, right, settings, is_swapped=True))
    return draft.open(scan.input_nodes(), False)


def _is_symmetric(scan: Stage) -> bool:
    """Whether it only aggregates, with no regard to the rows' order or origin."""
    only_groups = not scan.mapper and all(isinstance(sink, HashExchange) for sink in scan.sinks)
    return only_groups and not any(
        node.op == "filename" or needs_order(node) for node in walk(scan.input_nodes())
    )


def _joined(
    join: Join, left: _Draft, right: _Draft, settings: Settings, is_swapped: bool = False
) -> _Draft:
    sides = OpenSide(*left[:2], join.left.keys), OpenSide(*right[:2], join.right.keys)
    columns = JoinedColumns(*sides).all if join.kind.takes_all else left.columns
    probe, build = (right, left) if is_swapped else (left, right)
    format = JoinFormat(sides[is_swapped], sides[not is_swapped], join.kind, is_swapped)

    def open(nodes: Sequence[Node], is_whole: bool) -> Dataset:
        reads, build_nodes, takes_rows = format.read_by(nodes)
        is_whole |= takes_rows
        build_dataset = build.open(build_nodes, is_whole and join.kind.takes_all)
        opened = replace(
            format,
            probe=format.probe._replace(dataset=probe.open(nodes, is_whole)),
            build=format.build._replace(dataset=build_dataset),
            reads=reads,
        )
        return opened.open((), nodes, settings)

    return _Draft(format.open((), (), settings), columns, open)


def _draft_side(side: JoinSide, job: JobSpec, settings: Settings) -> _Draft:
    sources = side.source
    if join := join_in(sources):
        left, right = (_draft_side(inner, job, settings) for inner in (join.left, join.right))
        return _joined(join, left, right, settings)
    if any(isinstance(source, TableSource) for source in sources):
        return _fixed(open_tables(None, sources, settings), sources, settings)
    sources = [Replay(s, sys.maxsize) if s.needs_caller_thread else s for s in sources]
    format = side.format or format_of_side(sources, job.format, settings)
    keys = JobSpec(format=format, select=list(side.keys))
    if not isinstance(format, TextFormat):  # any of the job's fields may be this side's
        others = [source(node.type, node.params[0], OPTIONAL) for node in named_fields(job)]
        return _fixed(
            format.open(sources, [*named_fields(keys), *others], settings), sources, settings
        )
    draft = _draft_text(format, sources, keys, settings)
    for replay in sources:
        if isinstance(replay, Replay):
            replay.room = 0  # it holds what the draft has read, until the run has too
    return draft


def _draft_text(
    format: TextFormat, sources: Sequence[ByteSource], keys: JobSpec, settings: Settings
) -> _Draft:
    is_bytes = settings.is_bytes
    rows = draft_nodes(replace(keys, select=None), format, is_bytes) or []
    dataset = format.open(sources, [*(draft_nodes(keys, format, is_bytes) or ()), *rows], settings)
    columns = dataset.format.known_columns(sources, settings)

    def open(nodes: Sequence[Node], is_whole: bool) -> Dataset:
        """If rows are taken whole, none may have a column that the draft did not see."""
        if is_whole:
            return format.limited_to(columns).open(sources, [*nodes, *rows], settings)
        return format.open(sources, nodes, settings)

    return _Draft(dataset, columns, open)


def _fixed(dataset: Dataset, sources: Sequence[ByteSource], settings: Settings) -> _Draft:
    columns = dataset.format.known_columns(sources, settings)
    return _Draft(dataset, columns, lambda nodes, is_whole: dataset)
