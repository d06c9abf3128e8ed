"""The stages of a Streaming job. Each reads lines: of an input, or of what a program prints."""

from __future__ import annotations

from collections.abc import Sequence

from fastmr.core._row_encoding import encode_integer
from fastmr.expr.node import NEWLINE, Node
from fastmr.formats.base import Dataset
from fastmr.hadoop.keys import LINE, key_and_value, sort_order
from fastmr.hadoop.lines import LINES, NO_LINES
from fastmr.hadoop.printed import PRINTED
from fastmr.hadoop.properties import Cut, Properties
from fastmr.output.formats import OutputSpec
from fastmr.output.schema import ResultSchema
from fastmr.output.text import Verbatim
from fastmr.plan.row_layout import RowLayout, sorting_stages
from fastmr.plan.stages import (
    RESULT_ROWS,
    OrderedExchange,
    Plan,
    RangeExchange,
    Scan,
    Stage,
    StoredResult,
    WriteRows,
)


def copying_stage(texts: Sequence[Node]) -> Stage:
    """For each line it writes `texts`, which are nodes over LINE, and LF."""
    output = OutputSpec(Verbatim([*texts, NEWLINE]))
    return Stage(Scan(LINES), (WriteRows(output, tuple(texts)),))


def keeping_plan(cut: Cut) -> Plan:
    """Keeps lines as they come, in the columns key and value."""
    key, value = key_and_value(LINE, cut)
    kept, schema = (
        OrderedExchange.of(RESULT_ROWS, [key, value]),
        ResultSchema({"key": key, "value": value}),
    )
    stage = Stage(Scan(PRINTED), (kept,))
    return Plan((stage,), StoredResult(RESULT_ROWS, schema.on(kept.stored)))


def sorting_plan(
    cut: Cut, properties: Properties, pilots: Dataset, others: Dataset = NO_LINES
) -> tuple[Plan, dict[str, Dataset]]:
    """Sorts lines into one result for each reducer, in the columns key and value.

    The pilots give the splitters, so that the lines of the others go straight to their ranges.
    """
    key, value = key_and_value(LINE, cut)
    layout = RowLayout(sort_order(key, properties), [key, value])
    starts = tuple(map(encode_integer, range(1, properties.reducers)))  # of partitions' keys
    share = pilots.size / (pilots.size + others.size) if pilots.size and others.size else 1
    ranges = RangeExchange(RESULT_ROWS, cuts=starts, share=share)
    direct = Stage(
        Scan(others.format, "others"), (ranges._replace(key=layout.key, value=layout.value),)
    )
    stages = (*sorting_stages(Stage(Scan(pilots.format, "pilots")), layout, ranges), direct)
    schema = ResultSchema({"key": key, "value": value}).on(layout.stored)
    datasets = {"pilots": pilots, "others": others}
    return Plan(stages, StoredResult(RESULT_ROWS, schema)), datasets
