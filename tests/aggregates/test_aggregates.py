"""Keys, orders and `top`, against plain Python."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmr as mr
from tests.aggregates.support import PIPES, A, B, N, floats, grouped, integers, rows_of, run, setups


def missing_first(value):
    return (value is not None, value or 0)


@given(
    setups,
    rows_of(integers | floats.map(lambda n: n and int(n % 9))),
    st.none() | st.integers(0, 9),
)
def test_composite_keys_orders_and_limits(setup, rows, limit):
    counts = {key: len(g) for key, g in grouped(rows, lambda row: (row[2], row[1])).items()}
    by_key = sorted(
        ((*key, n) for key, n in counts.items()), key=lambda r: (missing_first(r[0]), r[1])
    )
    parts = {"key": {"n": N.integer(), "b": B}, "reduce": mr.count(), "limit": limit}
    assert run(setup, rows, **parts) == by_key[:limit]
    ranked = sorted(sorted(by_key, key=lambda row: row[1], reverse=True), key=lambda row: row[2])
    assert run(setup, rows, order_by=["count", mr.desc("b")], **parts) == ranked[:limit]
    seen = [(*key, n) for key, n in counts.items()]
    assert run(setup, rows, order_by=mr.first_seen(), **parts) == seen[:limit]


@given(setups, rows_of(floats), st.none() | st.integers(0, 9))
def test_a_job_with_no_shuffle_keeps_input_order(setup, rows, limit):
    parts = {"where": A != "k", "select": {"b": B, "n": N.number()}, "limit": limit}
    kept = [(b, n) for a, b, n in rows if a != "k"]
    assert run(setup, rows, **parts) == kept[:limit]
    ranked = sorted(kept, key=lambda row: missing_first(row[1]), reverse=True)
    assert run(setup, rows, order_by=mr.desc("n"), **parts) == ranked[:limit]


@given(
    setups,
    rows_of(integers),
    st.integers(1, 4) | st.sampled_from([40, 1500, 10**30]),
    st.booleans(),
)
def test_top(setup, rows, k, is_distinct):
    expected = []
    for key, group in sorted(grouped(rows, lambda row: row[0]).items()):
        ranked = sorted((row for row in group if row[2] is not None), key=lambda row: -row[2])
        best = (
            [g[0] for g in grouped(ranked, lambda row: row[1]).values()] if is_distinct else ranked
        )
        expected += [(key, b, n) for _, b, n in best[:k]]
    top = mr.top(k, N.integer(), B if is_distinct else None, [B, N.integer()])
    assert run(setup, rows, key=A, reduce=top) == expected


@pytest.mark.parametrize("workers", [1, 3])
def test_rows_that_no_table_takes_keep_their_texts_and_missing_values(workers):
    rows = [(f"k{n * 7 % 12_000}", "é" * (n % 41), n % 5 or None) for n in range(30_000)]
    reduce = {"all": mr.collect(N.integer()), "least": mr.min(B), "last": mr.last(N.integer())}
    reduce |= {"median": mr.median(N.integer()), "n": mr.count(N.integer())}
    expected = []
    for key, group in sorted(grouped(rows, lambda row: row[0]).items()):
        numbers, least = [n for _, _, n in group if n], min(text for _, text, _ in group)
        last, median = (numbers[-1], np.median(numbers)) if numbers else (None, None)
        expected.append((key, numbers or None, least, last, median, len(numbers)))
    lines = (f"{key}|{text}|{n or ''}|x" for key, text, n in rows)
    job = mr.Job(format=PIPES, key=A, reduce=reduce)
    assert list(job.run(lines, workers=workers, split_size=200_000)) == expected


@pytest.mark.parametrize("is_distinct", [False, True])
@pytest.mark.parametrize("k", [1, 3])
def test_top_of_rising_rows_keeps_the_earliest_of_a_tie(k, is_distinct):
    rows = [(f"k{n // 1500}", n // 100, n // 7, n) for n in range(4000)]
    expected = []
    for key, group in grouped(rows, lambda row: row[0]).items():
        ranked = sorted(group, key=lambda row: -row[2])
        best = [g[0] for g in grouped(ranked, lambda row: row[1]).values()]
        expected += [(key, str(row[3])) for row in (best if is_distinct else ranked)[:k]]
    top = mr.top(k, N.integer(), B if is_distinct else None, mr.field(3))
    lines = ("|".join(map(str, row)) for row in rows)
    assert list(mr.Job(format=PIPES, key=A, reduce=top).run(lines)) == expected


@pytest.mark.filterwarnings("ignore::fastmr.SkippedRecordsWarning")
def test_a_skipped_record_counts_nowhere():
    def rows(**parts):
        return list(mr.Job(format=PIPES, **parts).run(iter(["1|x", "2|1", "3|2"]), on_error="skip"))

    n = B.integer()
    assert rows(select=n, limit=2) == rows(select=n, limit=2, order_by="value") == [(1,), (2,)]
    reduce = {"rows": mr.count(), "values": mr.count_distinct(n)}
    assert rows(key=A.integer(), reduce=reduce) == [(2, 1, 1), (3, 1, 1)]


def test_a_group_with_no_top_row_stays_only_for_other_aggregates():
    def rows(reduce):
        job = mr.Job(format=PIPES, key=A, reduce=reduce, order_by=mr.first_seen())
        return list(job.run(iter(["b|NA", "a|1"])))

    top = mr.top(1, B.integer())
    assert rows(top) == [("a", 1)]
    assert rows({"top": top, "n": mr.count()}) == [("b", None, 1), ("a", 1, 1)]


def test_only_a_final_sum_can_overflow():
    job, most = mr.Job(reduce=mr.sum(mr.record().integer())), 2**63 - 1
    assert list(job.run(map(str, [most, most, -most]))) == [(most,)]
    with pytest.raises(mr.ResultError, match="64 bits"):
        job.run(map(str, [most, 1]))


@pytest.mark.parametrize("lowest", [-1074, -130, -80, -24])
@pytest.mark.parametrize("highest", [-20, 37, 38, 39, 900])
def test_a_sum_with_no_key_is_exact_over_many_batches(lowest, highest):
    random = np.random.default_rng(1)
    numbers = np.ldexp(random.uniform(-1, 1, 5000), random.integers(lowest, highest + 1, 5000))
    numbers = np.concatenate([numbers, [np.nextafter(2.0**highest, 0)] * 2048, -numbers[:4000]])
    whole = random.integers(-(2**63), 2**63 - 1, len(numbers))
    missing = random.random(len(numbers)) < 0.01
    table = {"x": numbers, "n": np.ma.array(whole, mask=missing)}
    reduce = {"x": mr.sum(mr.field("x")), "n": mr.mean(mr.field("n"))}
    mean = float(sum(whole[~missing].tolist())) / int((~missing).sum())
    assert list(mr.Job(reduce=reduce).run(table)) == [(math.fsum(numbers), mean)]


def test_text_keys_are_never_taken_for_numbers():
    ids = ["007", "12345678901234567890", "12345678901234567891", "7"]
    assert list(mr.Job(format=mr.csv(header=False), key=A).run(iter(ids))) == [(i,) for i in ids]
