"""Translated functions in whole runs: on other formats, in worker processes, and in a notebook."""

import ast
import io
import linecache
import os

import pyarrow as pa
import pytest

import fastmr as mr
from tests.support import PLAIN, run_script
from tests.translate.support import as_bytes, check, is_native, plain_pairs, plain_reduce


def readings(line):
    key, value = line.split()
    yield key, int(value)


def total(key, values):
    yield key, sum(values)


def lines_with(odd_every, count=150_000):
    return [f"k{n % 7} {n % 9}{'_' * (n % odd_every == 0)}1" for n in range(count)]


@pytest.mark.whole_process
@pytest.mark.parametrize("odd_every", [1, 3, 500])
@pytest.mark.parametrize("reducer", [None, total])
def test_many_doubts_go_to_worker_processes_and_keep_their_order(odd_every, reducer, file):
    lines = lines_with(odd_every, 200_000)
    pairs, out = plain_pairs(readings, lines), io.BytesIO()
    before = os.times().children_user
    job, options = mr.Job(map=readings, reduce=reducer), {"split_size": 100_000, "memory": "64MB"}
    counters = job.run(file(as_bytes(lines)), out, workers=2, **options).counters
    expected = plain_reduce(reducer, pairs) if reducer else pairs
    assert out.getvalue() == as_bytes(f"{key}\t{value}" for key, value in expected)
    assert counters["records_in_python"] == len(lines[::odd_every])
    assert (os.times().children_user > before) == (odd_every < 500)


def test_the_first_exception_is_raised_with_its_line():
    lines = lines_with(100, 5000)
    lines[4000], lines[3000] = "a b c", "a x"
    with pytest.raises(mr.UserCodeError, match="invalid literal") as raised:
        PLAIN._replace(workers=2, split_size=2000).run(mr.Job(map=readings).run, as_bytes(lines))
    assert raised.value.line == 3001


@pytest.mark.parametrize("is_stream", [False, True])
@pytest.mark.parametrize("last", [2**63 - 1, 2**70])
def test_a_sum_may_leave_64_bits(last, is_stream):
    job, setup = mr.Job(map=readings, reduce=total), PLAIN._replace(is_stream=is_stream)
    result = setup.run(job.run, as_bytes(["a 1", "b 2", f"b {last}"]))
    assert result.to_dict() == {"a": 1, "b": last + 2}
    assert result.counters["records_read"] == 3
    assert result.counters["records_in_python"] == (last > 2**63)


def test_folding_shuffles_only_the_keys(file):
    counters = mr.Job(map=readings, reduce=total).run(file(as_bytes(lines_with(10**9)))).counters
    assert counters["bytes_shuffled"] < 2000


def by_city(row):
    if row["qty"]:
        yield row["city"].title(), int(row[1]) * len(row)


def test_a_row_takes_names_and_places():
    job = mr.Job(format=mr.csv(header=True), map=by_city, reduce=total)
    assert is_native(job), job.explain()
    counters = check(job, ["city,qty", "oslo,2", '"rome, it",', "oslo,3"])
    assert (counters["records_in_python"], counters["rows"]) == (0, 1)


def test_a_tables_missing_values_are_none():
    def doubled(row):
        yield row["name"], row["n"] and row["n"] * 2.5

    table = pa.table({"name": ["a", None, "c"], "n": [1.0, None, float("inf")]})
    result = mr.Job(map=doubled).run(table)
    assert list(result) == [("a", 2.5), (None, None), ("c", float("inf"))]
    assert result.counters["records_in_python"] == 1


def test_after_a_join_that_does_not_fit(file):
    def mapper(row):
        yield row["name"], int(row["qty"])

    orders = file("id,qty\n" + "".join(f"{n % 900},{n % 5}\n" for n in range(4000)), "a.csv")
    names = file("id,name\n" + "".join(f"{n},n{n % 3}\n" for n in range(900)), "b.csv")
    job, joined = mr.Job(map=mapper, reduce=total), mr.join(orders, names, on="id")
    result = job.run(joined, memory="16KB")
    assert list(result) == list(job.run(joined, translate=False))
    assert result.counters["records_in_python"] == 0


SOURCE = """
import math
import fastmr as mr
def mapper(line):
    yield line, math.floor(len(line) / 2)
counters = mr.Job(map=mapper, reduce=lambda k, v: [(k, sum(v))]).run(iter(["abc"])).counters
"""


def test_in_a_notebook_each_statement_is_compiled_alone(monkeypatch):
    name, variables = "<cell 1>", {}
    monkeypatch.setitem(linecache.cache, name, (0, None, SOURCE.splitlines(True), name))
    for statement in ast.parse(SOURCE).body:
        exec(compile(ast.Module([statement], []), name, "exec"), variables)
    counters = variables["counters"]
    assert counters["records_in_python"] == counters["groups_in_python"] == 0


@pytest.mark.whole_process
def test_in_a_script(file):
    path = file(SOURCE + "print(counters['records_in_python'], counters['groups_in_python'])")
    assert (
        run_script("import runpy, sys; runpy.run_path(sys.argv[1], None, '__main__')", path)
        == "0 0\n"
    )
