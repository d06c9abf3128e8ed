"""A sum of ones is folded as a count, unless Python yields something else."""

import math

import pytest

import fastmr as mr
from tests.translate.support import check, is_native


def ones(line):
    try:
        size = math.exp(float(line))
    except OverflowError:
        yield "large", 5
    else:
        yield "large" if size > 10 else "small", 1


def total(key, values):
    yield key, sum(values)


@pytest.mark.parametrize("last", ["3", "1_0", "1000"])
def test_ones_add_up_with_whatever_python_yields(last):
    job = mr.Job(map=ones, reduce=total)
    assert is_native(job)
    check(job, ["1", "2", "7", last])
