"""Every function in the table, against its meaning in plain Python."""

import importlib
import math
import pkgutil
from itertools import cycle, zip_longest

import pytest
from hypothesis import Phase, given, settings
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
@settings(max_examples=settings.default.max_examples // 20, phases=[Phase.generate])
@given(setups, st.randoms(use_true_random=True))
def test_each_function_does_what_it_means(module, setup, random):
    """The expressions for which the same records are bad share a job."""
    rows, copies = [meanings.random_row(random) for _ in range(350)], 3  # over two batches
    content = "".join(row.line + "\n" for row in rows).encode() * copies
    setup = setup._replace(split_size=setup.split_size and 10_000 + setup.split_size)
    jobs = {}
    for expression, meaning in MEANINGS[module]:
        outcomes = [(row, outcome(meaning, row)) for row in rows]
        good = [(row, value) for row, value in outcomes if value != BAD]
        jobs.setdefault(tuple(row for row, _ in good), []).append((expression, good))
    for cases in jobs.values():
        job = mr.Job(format=PIPES, select=[expression for expression, _ in cases])
        with quietly():
            columns = list(zip(*setup.run(job.run, content, on_error="skip")))
        for (expression, good), column in zip_longest(cases, columns, fillvalue=()):
            assert len(column) == len(good) * copies, expression
            for found, (row, expected) in zip(column, cycle(good)):
                assert repr(found) == expected, (expression, row)


def test_an_unknown_function_is_never_taken_for_another():
    with pytest.raises(KeyError, match="reverse"):
        mr.Job(select=Expr("reverse", [mr.record()]))
