"""`lookup` and `isin`, of mappings and of Results."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from tests.support import setups

KEY = mr.field(0)


@pytest.mark.parametrize("size", [1, 1025, 20_000])
@pytest.mark.parametrize(
    ("key", "make"),
    [
        (KEY, lambda n: "x" * (n % 40) + str(n)),
        (KEY.integer(), lambda n: (n - 5) << 40),
        (KEY.number(), lambda n: n / 8),
    ],
)
def test_every_key_is_found_and_no_other(key, make, size):
    table = {make(2 * n): n for n in range(size)}
    keys = [make(n) for n in range(2 * size + 3000)]
    job = mr.Job(format=mr.fields(), select={"value": key.lookup(table), "in": key.isin(table)})
    found = job.run(map(str, keys), workers=2, split_size=50_000)
    assert list(found) == [(table.get(k), k in table) for k in keys]


def test_zeros_are_equal_and_a_missing_key_matches_nothing():
    job = mr.Job(format=mr.fields(), select=KEY.number().lookup({-0.0: "zero", None: "none"}))
    assert list(job.run(iter(["0", "-0.0", "NA"]))) == [("zero",), ("zero",), (None,)]


def result_of(rows):
    select = [KEY.integer(), mr.field(1)]
    return mr.Job(format=mr.fields(), select=select).run(f"{key} {value}" for key, value in rows)


NAMES = {n: f"name{n}" for n in range(0, 600, 2)}
both_ways = pytest.mark.parametrize("memory", [None, "16KB"], ids=["table", "partitioned"])


@settings(max_examples=30)
@given(setups, st.lists(st.integers(0, 700) | st.none(), max_size=60))
def test_a_result_is_looked_up_as_its_dict_would_be(setup, keys):
    names, key = result_of(NAMES.items()), KEY.integer()
    content = "".join(f"{'NA' if k is None else k} {n}\n" for n, k in enumerate(keys)).encode()

    def run(table):
        again = (key.lookup(table)[4:].integer() + 2).lookup(table)
        select = [mr.field(1), key.lookup(table), key.isin(table), again]
        job = mr.Job(format=mr.fields(), where=mr.field(1) != "3", select=select)
        return list(setup.run(job.run, content))

    assert run(names) == run(NAMES)


@both_ways
def test_a_key_is_computed_only_for_the_records_that_reach_it(memory):
    names = result_of(NAMES.items())
    name = KEY.integer().lookup(names)
    for parts, expected in [
        ({"where": (KEY == "x") | (name == "name2")}, ["x", "2"]),
        ({"where": (KEY != "x") & KEY.integer().isin(names)}, ["2"]),
        ({"where": (KEY == "x") | name.is_missing() | (name == "")}, ["x", "3"]),
        ({"select": mr.when(KEY != "x", name, "-")}, ["-", "name2", None]),
    ]:
        found = mr.Job(format=mr.fields(), **parts).run(iter(["x", "2", "3"]), memory=memory)
        assert [value for (value,) in found] == expected


@both_ways
def test_pieces_and_results_are_looked_up(memory):
    names, lines = result_of(NAMES.items()), ["2 3 4", "", "4"]
    name = mr.record().split().explode().integer().lookup(names)
    found = mr.Job(select=[mr.record(), name]).run(iter(lines), memory=memory)
    assert list(found) == [(line, NAMES.get(int(n))) for line in lines for n in line.split()]
    job = mr.Job(select=[mr.field(1), (KEY * 2).lookup(names)])
    assert list(job.run(names, memory=memory)) == [(v, NAMES.get(2 * k)) for k, v in NAMES.items()]


@both_ways
def test_a_rewritten_file_keeps_its_empty_rows(file, tmp_path, memory):
    name = mr.field("id").integer().lookup(result_of(NAMES.items()))
    job = mr.Job(format=mr.csv(), select=mr.record().with_field("id", name))
    found = job.run(file("id,n\n2,a\n\n3,b\n"), tmp_path / "out.csv", memory=memory)
    assert (tmp_path / "out.csv").read_text() == "id,n\nname2,a\n\n3,b\n"
    assert len(found) == found.counters["records_read"] == 2


@both_ways
def test_a_key_with_two_values_is_refused_only_by_lookup(memory):
    names = result_of([*NAMES.items(), (2, "other")])

    def run(select):
        return list(mr.Job(format=mr.fields(), select=select).run(iter("23"), memory=memory))

    assert run(KEY.integer().isin(names)) == [(True,), (False,)]
    with pytest.raises(mr.ResultError, match="share a key"):
        run(KEY.integer().lookup(names))


def test_a_job_with_a_result_in_it_can_be_pickled():
    job = mr.Job(format=mr.fields(), select=KEY.integer().lookup(result_of(NAMES.items())))
    assert list(pickle.loads(pickle.dumps(job)).run(iter("23"))) == [("name2",), (None,)]


def test_worker_processes_get_the_table(file):
    job = mr.Job(
        where=mr.record().integer().isin(result_of(NAMES.items())),
        map=lambda line: [(None, 1)],
        reduce=mr.sum(),
    )
    assert list(job.run(file("2\n3\n" * 300_000), workers=2)) == [(None, 300_000)]


@pytest.mark.parametrize("method", [KEY.isin, KEY.lookup])
def test_a_data_frame_is_not_taken_for_its_labels(method):
    with pytest.raises(mr.JobError, match=r"pass Job\(\).run\(table\)"):
        method(pd.DataFrame({"k": ["a"], "v": [1]}))


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: KEY in {"a", "b"}, r"use \.isin\(\)"),
        (lambda: mr.join("a.csv", "b.csv", {KEY: 1}), r"on=\[\(left, right\)\]"),
        (lambda: KEY.sub("a", KEY), "takes constants"),
        (lambda: mr.Job(select=mr.record().time() + np.timedelta64(1, "h")), "a constant"),
        (lambda: mr.dedupe("a.csv", key="k", by=mr.desc("v")), "keep='last'"),
    ],
)
def test_near_misses_are_job_errors(mistake, advice):
    with pytest.raises(mr.JobError, match=advice):
        mistake()
