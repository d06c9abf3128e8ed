"""`-reducer aggregate`: each kind of aggregator that the mappers named is one native job."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import groupby
from operator import itemgetter
from typing import Any

from fastmr import api as mr
from fastmr.errors import JobError

KEY, VALUE = mr.field("key"), mr.field("value")
Run = Callable[[mr.Job, mr.Result], mr.Result]

_AGGREGATES = {
    b"LongValueSum": mr.sum(VALUE.integer()),
    b"LongValueMax": mr.max(VALUE.integer()),
    b"LongValueMin": mr.min(VALUE.integer()),
    b"DoubleValueSum": mr.sum(VALUE.number()),
    b"StringValueMax": mr.max(VALUE),
    b"StringValueMin": mr.min(VALUE),
    b"UniqValueCount": mr.count_distinct(VALUE),
}


def aggregated_lines(pairs: mr.Result, run: Run) -> Iterator[bytes]:
    """`Type:id`, a tab and the result, for each key of the mappers' pairs."""
    for [kind] in run(mr.Job(key=KEY.split(":")[0]), pairs):
        is_kind = KEY.startswith(kind + b":")
        if kind == b"ValueHistogram":
            rows = _histograms(pairs, is_kind, run)
        elif kind in _AGGREGATES:
            rows = iter(run(mr.Job(where=is_kind, key=KEY, reduce=_AGGREGATES[kind]), pairs))
        else:
            known = ", ".join(name.decode() for name in (*_AGGREGATES, b"ValueHistogram"))
            raise JobError(f"-reducer aggregate has no type {kind!r:.60}; the types are {known}")
        for key, *results in rows:
            yield b"\t".join([key, *map(_java_text, results)]) + b"\n"


def _histograms(pairs: mr.Result, is_kind: mr.Expr, run: Run) -> Iterator[tuple[Any, ...]]:
    """A value is an item, perhaps with a tab and a count. The report describes the counts."""
    item, weight = VALUE.split("\t")[0], VALUE.split("\t")[1].integer()
    sums = {"rows": mr.count(), "weighed": mr.count(weight), "weight": mr.sum(weight)}
    items = run(mr.Job(where=is_kind, key={"key": KEY, "item": item}, reduce=sums), pairs)
    for key, rows in groupby(items, itemgetter(0)):
        counts = sorted(count - weighed + (weight or 0) for _, _, count, weighed, weight in rows)
        mean = sum(counts) / len(counts)
        deviation = math.sqrt(sum((count - mean) ** 2 for count in counts) / len(counts))
        yield key, len(counts), counts[0], counts[len(counts) // 2], counts[-1], mean, deviation


def _java_text(value: bytes | int | float | None) -> bytes:
    if not isinstance(value, float):
        return b"%d" % value if isinstance(value, int) else value or b""
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(value).encode()
    digits, exponent = f"{Decimal(repr(value)).normalize():E}".split("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}".encode()
