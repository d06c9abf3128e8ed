"""Expressions over aggregates and keys."""

import datetime

import pyarrow as pa
import pytest
from hypothesis import given

import fastmr as mr
from tests.aggregates.support import PIPES, A, B, N, grouped, integers, rows_of, run, setups

n = N.integer()
LINES = ["a|x|1", "b|y|10", "a|z|4", "c|w|"]


def result(lines=LINES, **parts):
    return mr.Job(format=PIPES, **parts).run(iter(lines))


@given(setups, rows_of(integers))
def test_against_python(setup, rows):
    def expected(key, group):
        numbers, texts = [r[2] for r in group if r[2] is not None], [r[1] for r in group]
        return (
            key,
            max(numbers) - min(numbers) if numbers else None,
            round(len(numbers) / len(group), 2),
            key.upper() + max(texts) if len(set(texts)) > 1 else "same",
        )

    reduce = {
        "range": mr.max(n) - mr.min(n),
        "share": round(mr.count(n) / mr.count(), 2),
        "label": mr.when(mr.count_distinct(B) > 1, mr.field(0).upper() + mr.max(B), "same"),
    }
    by_key = [expected(*group) for group in sorted(grouped(rows, lambda row: row[0]).items())]
    found = run(setup, rows, key=A, reduce=reduce, order_by=mr.desc("share"))
    assert found == sorted(by_key, key=lambda row: -row[2])


def test_a_lone_expression_is_named_after_its_one_aggregate():
    assert list(result(reduce=mr.sum(n) * 2).columns) == ["sum"]
    assert list(result(reduce=mr.sum(n) / mr.count()).columns) == ["value"]


def test_no_records_are_one_group_without_a_key():
    assert list(result([], reduce={"n": mr.count() + 1, "mean": mr.sum(n) / 2})) == [(1, None)]


def test_keys_of_each_type():
    key = {"time": A.time(), "n": n // 10}
    reduce = {"day": A.time().day(), "low": mr.min(n) - N.integer() // 10 * 10, "one": mr.value(1)}
    [row] = result(["2024-05-06T01:00+08:00||17"], key=key, reduce=reduce)
    assert row[2:] == (datetime.date(2024, 5, 6), 7, 1)


def test_fields_that_only_an_aggregate_names(tmp_path):
    (tmp_path / "in.jsonl").write_text('{"k": 7, "v": 2}\n{"k": 7, "v": 3}\n')
    k, v = mr.field("k"), mr.field("v")
    job = mr.Job(key=k, reduce=mr.sum(v.integer()) * k.integer() + mr.last(v).integer())
    assert list(job.run(tmp_path / "in.jsonl")) == [("7", 38)]


def test_a_narrow_column_is_computed_with_in_full():
    table, k = pa.table({"k": pa.array([100, 100], pa.int8())}), mr.field("k")
    reduce = {"sum": k + mr.first(k), "either": mr.when(mr.count() > 2, k, 1000)}
    found = pa.table(mr.Job(key=k, reduce=reduce).run(table))
    assert found.to_pylist() == [{"k": 100, "sum": 200, "either": 1000}]


def test_each_row_of_top():
    assert list(result(key=A, reduce=mr.top(2, n) / mr.sum(n))) == [
        *[("a", 0.8), ("a", 0.2), ("b", 1), ("c", None)]
    ]


def test_a_list_has_pieces():
    texts = mr.collect(B)
    found = result(LINES[::-1], key=A, reduce={"text": texts.explode(), "of": texts.len()})
    assert list(found) == [("a", "z", 2), ("a", "x", 2), ("b", "y", 1), ("c", "w", 1)]


@pytest.mark.parametrize(("values", "expected"), [([1, 2, 4], 10), ([1, 2.5, 4], 10.5)])
def test_a_mappers_values_keep_their_type(values, expected):
    job = mr.Job(map=lambda _: (("k", v) for v in values), reduce=mr.sum() + mr.max() - mr.min())
    [(_, found)] = job.run(iter(["one line"]))
    assert (found, type(found)) == (expected, type(expected))


def test_a_groups_failure_is_no_bad_record():
    job = mr.Job(format=PIPES, key=A, reduce=mr.sum(n) * 2**62)
    with pytest.raises(mr.ResultError, match=r"a group's result .* the result of \* is too large"):
        job.run(iter(LINES), on_error="skip")
    guarded = mr.when(mr.sum(n) < 2, mr.sum(n) * 2**62, 0)
    assert list(result(LINES[:2], key=A, reduce=guarded)) == [("a", 2**62), ("b", 0)]


@pytest.mark.parametrize("format", [None, PIPES])
@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (lambda: {"reduce": mr.max(mr.count() + 1)}, r"max\(\) reads records, and count\(\)"),
        (lambda: {"reduce": mr.top(1, by=[mr.desc(mr.sum(n))])}, r"top\(\) reads records"),
        (lambda: {"where": mr.count() > 1}, "where= cannot hold the aggregate count"),
        (lambda: {"key": {"k": mr.count()}}, "key= cannot hold"),
        (lambda: {"select": [A, n - mr.mean(n)]}, "select= cannot hold"),
        (lambda: {"value": mr.count(), "reduce": mr.sum()}, "value= cannot hold"),
        (lambda: {"order_by": mr.desc(mr.count())}, "order_by="),
        (lambda: {"key": A, "reduce": mr.sum(n) / n}, r"field\(2\) has a value for each record"),
        (lambda: {"key": A.lower(), "reduce": {"a": A, "n": mr.count()}}, "each record"),
        (lambda: {"reduce": mr.when(mr.sample(0.5), mr.count())}, r"sample\(\) has a value"),
        (lambda: {"key": A, "reduce": A}, "reduce= takes an aggregate"),
    ],
)
def test_mistakes_are_found_when_the_job_is_built(format, parts, message):
    with pytest.raises(mr.JobError, match=message):
        mr.Job(format=format, **parts())


def test_mistakes_of_type():
    with pytest.raises(mr.JobError, match=r"max\(field\(1\)\) is text"):
        mr.Job(format=PIPES, reduce=mr.max(B) / mr.count())
    with pytest.raises(mr.JobError, match="several columns"):
        mr.Job(format=PIPES, reduce=mr.top(1, n, select=[A, n]) + 1)
