"""Quantiles against numpy, and variances and correlations against exact arithmetic."""

import math
import random
import statistics
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from fastmr.plan.planner import make_plan
from tests.aggregates.support import PIPES, A, B, N, correlation, grouped, run, setups
from tests.support import on_linux, peak_growth

X, Y = mr.field("x"), mr.field("y")
MOST = sys.float_info.max
DRAWS = {
    "offset": lambda r: 1e9 + r.gauss(0, 1e-3),
    "tiny": lambda r: r.gauss(0, 1e-160),
    "subnormal": lambda r: r.randrange(-99, 99) * 5e-324,
    "huge": lambda r: r.gauss(1e150, 1e149),
    "any size": lambda r: r.choice([-1, 0, 1, 1]) * 10 ** r.uniform(-150, 150),
    "across bins": lambda r: r.uniform(-1, 1) * 2**43,
    "few floats": lambda r: r.choice([-0.0, 0.1, 0.1, 0.7, 1e-30]),
    "few integers": lambda r: r.randrange(3),
    "long integers": lambda r: 10**15 + r.randrange(100),
    "widest integers": lambda r: r.choice([-(2**63), 2**63 - 1, r.getrandbits(63)]),
}
draws = st.sampled_from(list(DRAWS.values()))
fewer = settings(max_examples=settings().max_examples // 2)


def converted(field, value):
    return field.integer() if isinstance(value, int) else field.number()


def table(seed, size, keys, draw_x, draw_y):
    """Rows of a key and two numbers, and the expressions that read those."""
    numbers = random.Random(seed)
    rows = [(f"k{numbers.randrange(keys)}", draw_x(numbers), draw_y(numbers)) for _ in range(size)]
    return rows, converted(B, rows[0][1]), converted(N, rows[0][2])


def groups_of(rows):
    return [(k, *list(zip(*g))[1:]) for k, g in sorted(grouped(rows, lambda r: r[0]).items())]


def one_group(reduce, x, y=None):
    [row] = mr.Job(reduce=reduce).run({"x": np.array(x), "y": np.array(y or x)})
    return row


shapes = st.integers(0, 999), st.sampled_from([2, 3, 40, 2100]), st.sampled_from([1, 3, 900])


@given(setups, *shapes, draws, draws)
def test_moments_are_rounded_once(setup, seed, size, keys, draw_x, draw_y):
    rows, x, y = table(seed, size, keys, draw_x, draw_y)
    expected = [
        (key, float(statistics.variance(xs)), statistics.stdev(xs), correlation(xs, ys))
        if len(xs) > 1
        else (key, None, None, None)
        for key, xs, ys in groups_of(rows)
    ]
    reduce = {"variance": mr.variance(x), "stddev": mr.stddev(x), "corr": mr.corr(x, y)}
    assert run(setup, rows, key=A, reduce=reduce) == expected


@fewer
@given(setups, *shapes, draws, st.lists(st.floats(0, 1) | st.just(0.5), max_size=6))
def test_quantiles_have_numpys_bits(setup, seed, size, keys, draw, qs):
    halved = (lambda r: draw(r) // 2) if draw is DRAWS["widest integers"] else draw  # numpy wraps
    rows, x, _ = table(seed, size, min(keys, 200), halved, draw)
    expected = [(key, np.median(xs), *np.quantile(xs, qs)) for key, xs, _ in groups_of(rows)]
    reduce = {"median": mr.median(x), **{f"q{n}": mr.quantile(x, q) for n, q in enumerate(qs)}}
    assert run(setup, rows, key=A, reduce=reduce) == expected


@pytest.mark.parametrize("memory", ["64KB", "4MB", None])
@pytest.mark.parametrize("shape", ["normal", "sorted", "ties", "equal", "clustered", "integers"])
def test_a_group_may_outgrow_the_budget(shape, memory):
    noise = np.random.default_rng(5).normal(size=100_000)
    x = {
        "normal": noise,
        "sorted": np.sort(noise),
        "ties": noise.round(),
        "equal": np.full_like(noise, 0.1),
        "clustered": np.append(1e9 + noise[2:] * 1e-4, [-1e300, 1e300]),
        "integers": (noise * 1000).astype(int),
    }[shape]
    qs, key = [0, 0.001, 0.25, 0.25001, 0.5, 0.99, 1], np.arange(len(x)) % 1000 // 998
    reduce = {f"q{q}": mr.quantile(X, q) for q in qs} | {"none": mr.median(X / 0)}
    source = {"x": x, "key": key}
    whole = mr.Job(reduce=reduce).run(source, memory=memory)
    assert list(whole) == [(*np.quantile(x, qs), None)]
    by_key = mr.Job(key=mr.field("key"), reduce=reduce).run(source, memory=memory)
    assert list(by_key) == [(k, *np.quantile(x[key == k], qs), None) for k in (0, 1)]


@on_linux
@pytest.mark.whole_process
def test_the_process_holds_the_budget(tmp_path):
    (tmp_path / "in").write_text("".join(f"{n * 7919 % 100_003}\n" for n in range(100_003)) * 100)
    code = (
        "job = mr.Job(reduce=mr.median(mr.record().integer()))\n"
        "assert list(job.run('in', memory='16MB', workers=2)) == [(50_001,)]"
    )
    assert peak_growth(code, tmp_path) < 24


def test_quantiles_of_one_value_share_its_state():
    n, b = N.number(), B.number()
    job = mr.Job(reduce={"a": mr.median(n), "b": mr.quantile(N.number(), 0.9) - mr.median(b)})
    assert len(make_plan(job, PIPES, is_bytes=False).stages[-1].input.aggregates) == 2


def test_the_ends_of_the_floats():
    middle = {"median": mr.median(X), "quartile": mr.quantile(X, 0.25)}
    assert one_group(middle, [MOST / 2, MOST]) == (0.75 * MOST, 0.625 * MOST)
    assert one_group(middle, [-MOST, MOST]) == (0, pytest.approx(-MOST / 2))
    assert one_group(middle, [1, 2, math.inf, math.inf]) == (math.inf, 1.75)
    assert one_group(middle, [-math.inf, math.inf]) == (None, None)
    wide = [MOST / 2, -MOST / 2, 5e-324]
    spread = {"stddev": mr.stddev(X), "corr": mr.corr(X, Y)}
    assert one_group(spread, wide, wide[::-1]) == (MOST / 2, correlation(wide, wide[::-1]))
    with pytest.raises(mr.ResultError, match="too large for a float"):
        one_group(mr.variance(X), wide)
    with pytest.raises(mr.ResultError, match="infinite"):
        one_group(mr.stddev(X), [1, math.inf])


def test_corr_takes_the_records_that_have_both():
    x, y = [1, 2, math.nan, 4, 9], [2, 1, 7, 5, math.nan]
    assert one_group(mr.corr(X, Y), x, y) == (correlation([1, 2, 4], [2, 1, 5]),)


@pytest.mark.parametrize("values", [[2**60 + 1, 2**60 + 4, None, 2**60 + 300], [1, 2.5, True, 8]])
def test_a_mappers_values(values):
    reduce = {"median": mr.median(), "q": mr.quantile(None, 0.3), "stddev": mr.stddev()}
    job = mr.Job(map=lambda line: (("k", value) for value in values), reduce=reduce)
    numbers = [value for value in values if value is not None]
    expected = ("k", np.median(numbers), np.quantile(numbers, 0.3), statistics.stdev(numbers))
    assert list(job.run(iter(["one line"]))) == [expected]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        *((lambda q=q: mr.quantile(X, q), "q=") for q in (-0.1, 99, math.nan, "0.5", [0.5], True)),
        (lambda: mr.corr(X, None), "two expressions"),
        (lambda: mr.Job(format=PIPES, reduce=mr.median(A)), r"median\(\) needs numbers"),
        (lambda: mr.Job(format=PIPES, reduce=mr.corr(N.number(), A)), r"corr\(\) needs numbers"),
        (lambda: mr.Job(format=PIPES, reduce=mr.stddev(A.time())), "subtract another time"),
    ],
)
def test_mistakes(make, message):
    with pytest.raises(mr.JobError, match=message):
        make()
