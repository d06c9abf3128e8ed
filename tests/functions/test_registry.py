"""Every function in the table, against its meaning in plain Python."""

import importlib
import math
import pkgutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from fastmr.expr.expr import Expr
from fastmr.functions.registry import FUNCTIONS
from tests.functions import meanings
from tests.support import BAD, quietly, setups

MEANINGS = {
    module.name: importlib.import_module(f"{meanings.__name__}.{module.name}").MEANINGS
    for module in pkgutil.iter_modules(meanings.__path__)
}
PIPES = mr.fields("|")


def outcome(meaning, row):
    try:
        value = meaning(row)
    except meanings.Missing:
        return repr(None)
    except OverflowError:
        return BAD
    is_too_wide = isinstance(value, int) and not -(2**63) <= value < 2**63
    return BAD if is_too_wide or value in (math.inf, -math.inf) else repr(value)


def test_every_function_has_a_meaning():
    for_users = {name for name, function in FUNCTIONS.items() if function.bind}
    assert {expression.op for pairs in MEANINGS.values() for expression, _ in pairs} == for_users


@pytest.mark.parametrize("module", MEANINGS)
@settings(max_examples=settings.default.max_examples // 4)
@given(setups, st.lists(meanings.rows, min_size=12, max_size=12))
def test_each_function_does_what_it_means(module, setup, rows):
    """The expressions for which the same records are bad share a job."""
    copies = 1 if setup.split_size else 90  # over two batches
    content = "".join(row.line + "\n" for row in rows).encode() * copies
    jobs = {}
    for expression, meaning in MEANINGS[module]:
        expected = [outcome(meaning, row) for row in rows]
        bad_rows = tuple(value == BAD for value in expected)
        jobs.setdefault(bad_rows, []).append((expression, [v for v in expected if v != BAD]))
    for cases in jobs.values():
        job = mr.Job(format=PIPES, select=[expression for expression, _ in cases])
        with quietly():
            found = list(setup.run(job.run, content, on_error="skip"))
        for column, (expression, expected) in enumerate(cases):
            assert [repr(row[column]) for row in found] == expected * copies, repr(expression)


def test_an_unknown_function_is_never_taken_for_another():
    with pytest.raises(KeyError, match="reverse"):
        mr.Job(select=Expr("reverse", [mr.record()]))
