"""Every aggregate in the table, against its meaning in plain Python."""

import math
import statistics

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from fastmr.aggregates.registry import AGGREGATES
from tests.aggregates.support import (
    A,
    B,
    N,
    correlation,
    floats,
    grouped,
    integers,
    rows_of,
    run,
    setups,
)
from tests.support import Setup


def exact_sum(values):
    return math.fsum(values) if isinstance(values[0], float) else sum(values)


# Each takes a group's values that are not missing, and gives a result for each of its rows.
MEANINGS = {
    "count": lambda values: [len(values)],
    "count_distinct": lambda values: [len(set(values))],
    "sum": lambda values: [exact_sum(values) if values else None],
    "mean": lambda values: [float(exact_sum(values)) / len(values) if values else None],
    "median": lambda values: [np.median(values) if values else None],
    "quantile": lambda values: [np.quantile(values, 0.37) if values else None],
    "variance": lambda values: [float(statistics.variance(values)) if values[1:] else None],
    "stddev": lambda values: [statistics.stdev(values) if values[1:] else None],
    "corr": lambda values: [correlation(values, [value % 3 for value in values])],
    "min": lambda values: [min(values, default=None)],
    "max": lambda values: [max(values, default=None)],
    "first": lambda values: values[:1] or [None],
    "last": lambda values: values[-1:] or [None],
    "collect": lambda values: [values or None],
    "top": lambda values: sorted(values, reverse=True)[:3],
}
# A column's expression, its place in a row, and the numbers to draw.
COLUMNS = {
    "integer": (N.integer(), 2, integers),
    "number": (N.number(), 2, floats),
    "text": (B, 1, integers),
}


def call(name, value):
    match name:
        case "top":
            return mr.top(3, value)
        case "quantile":
            return mr.quantile(value, 0.37)
        case "corr":
            return mr.corr(value, value % 3)
    return getattr(mr, name)(value)


def takes(name, column):
    return column != "text" or AGGREGATES[name].python_values != "numeric"


def values_by_key(rows, place, has_key):
    groups = grouped(rows, lambda row: row[:1]) if has_key else {(): rows}
    return [
        (key, [row[place] for row in group if row[place] is not None])
        for key, group in sorted(groups.items())
    ]


def test_every_entry_has_a_meaning():
    assert AGGREGATES.keys() - {"first_offset"} == MEANINGS.keys()  # which is for keys


@pytest.mark.parametrize(
    ("name", "column"), [(n, c) for n in MEANINGS for c in COLUMNS if takes(n, c)]
)
@settings(max_examples=settings().max_examples // 8)
@given(setups, st.data(), st.booleans())
def test_an_aggregate_alone(name, column, setup, data, has_key):
    value, place, numbers = COLUMNS[column]
    rows = data.draw(rows_of(numbers))
    expected = [
        (*key, result)
        for key, values in values_by_key(rows, place, has_key)
        for result in MEANINGS[name](values)
    ]
    assert run(setup, rows, key=A if has_key else None, reduce=call(name, value)) == expected


@given(setups, st.sampled_from(list(COLUMNS)), st.data(), st.booleans())
def test_all_aggregates_together(setup, column, data, has_key):
    value, place, numbers = COLUMNS[column]
    rows = data.draw(rows_of(numbers))
    others = [name for name in MEANINGS if name != "top" and takes(name, column)]
    expected = [
        (*key, best, *(MEANINGS[name](values)[0] for name in others))
        for key, values in values_by_key(rows, place, has_key)
        for best in MEANINGS["top"](values) or [None]
    ]
    reduce = {name: call(name, value) for name in ["top", *others]}
    assert run(setup, rows, key=A if has_key else None, reduce=reduce) == expected


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("stem", ["k", "a key that is too long for a slot "])
def test_streaks_are_folded_where_no_table_takes_them(column, stem):
    value, place, _ = COLUMNS[column]
    keys = np.random.default_rng(7).integers(0, 2, 120_000).cumsum() % 25_000
    rows = [(f"{stem}{key}", "é" * (n % 19), n % 11 or None) for n, key in enumerate(keys)]
    names = ["count", "min", "max", "first", "last", *(["sum", "mean"] * (column != "text"))]
    expected = [
        (*key, *(MEANINGS[name](values)[0] for name in names))
        for key, values in values_by_key(rows, place, True)
    ]
    setup = Setup(1, None, "1MB", "scalar", False)
    assert run(setup, rows, key=A, reduce={name: call(name, value) for name in names}) == expected
