"""Output files and folders, and the ways out of a Result."""

import bz2
import csv
import gzip
import json
import lzma
import math
import os
import random
import sys
from datetime import date, datetime

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmr as mr

LINES = ["é|1|0.5|2020-01-02 03:04:05", '"a,b|NA|NA|NA']
ROWS = [
    ("é", 1, 0.5, date(2020, 1, 2), datetime(2020, 1, 2, 3, 4, 5), True),
    ('"a,b', None, None, None, None, None),
]


@pytest.fixture
def result():
    n, time = mr.field(1).integer(), mr.field(3).time()
    columns = [mr.field(0), n, mr.field(2).number("c"), time.day(), time, n > 0]
    select = dict(zip(["text", "n", "x", "day", "time", "ok"], columns))
    return mr.Job(format=mr.fields("|"), select=select).run(iter(LINES))


def test_text_outputs(result, tmp_path):
    for name in ("out.tsv", "out.CSV", "out.jsonl", "out.txt.gz", "deep/folder"):
        result.write(tmp_path / name)
    tsv = 'é\t1\t0.5c\t2020-01-02\t2020-01-02 03:04:05\ttrue\n"a,b\t\t\t\t\t\n'
    assert (tmp_path / "out.tsv").read_text() == tsv
    assert gzip.decompress((tmp_path / "out.txt.gz").read_bytes()).decode() == tsv
    assert sorted(os.listdir(tmp_path / "deep/folder")) == ["_SUCCESS", "part-r-00000"]
    assert (tmp_path / "deep/folder/part-r-00000").read_text() == tsv
    assert (tmp_path / "out.CSV").read_text().splitlines()[::2] == [
        "text,n,x,day,time,ok",
        '"""a,b",,,,,',
    ]
    first = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert list(first.values()) == ["é", 1, 0.5, "2020-01-02", "2020-01-02 03:04:05", True]


cells = st.text('a,;|"\t\r\n \0é\\', max_size=4)


@given(st.lists(st.tuples(cells, cells), min_size=1))
def test_csv_and_jsonl_read_back_exactly(tmp_path, rows):
    result = mr.Job(map=lambda line: rows).run(iter(["x"]))
    for name, format in (("out.csv", mr.csv()), ("out.jsonl.zst", mr.jsonl())):
        result.write(tmp_path / name, overwrite=True)
        job = mr.Job(format=format, select=[mr.field("key"), mr.field("value")])
        assert list(job.run(tmp_path / name)) == rows
    with open(tmp_path / "out.csv", newline="") as file:
        assert list(map(tuple, csv.reader(file)))[1:] == rows


@pytest.mark.parametrize("row", [("a\tb", "c"), ("a", "b\nc"), ("a", "x" * 40 + "\r")])
def test_a_value_that_would_break_a_tsv_points_to_csv(row, tmp_path):
    with pytest.raises(mr.OutputError, match=r"\.csv"):
        mr.Job(map=lambda line: [row]).run(iter(["x"]), tmp_path / "out.tsv")
    assert not os.listdir(tmp_path)


HADOOP_PARTS = {
    "": (1, 1, 1),
    "a": (2, 2, 8),
    "hello": (2, 5, 3),
    "2020-01": (1, 2, 7),
    "2017-11-28": (2, 0, 5),
    "the quick brown fox jumps": (1, 4, 7),
    "é": (2, 0, 1),
    "中文": (0, 5, 5),
    "😀": (1, 2, 6),
}


@pytest.mark.parametrize(("which", "parts"), [(0, 3), (1, 7), (2, 10)])
def test_partitions_are_hadoops(which, parts, tmp_path):
    mr.dedupe(iter(HADOOP_PARTS), tmp_path / "lines", partitions=parts)
    mr.date_count(iter(["20171128"]), tmp_path / "dates", column=0, partitions=parts)
    for part in range(parts):
        keys = sorted(key for key, places in HADOOP_PARTS.items() if places[which] == part)
        assert (tmp_path / f"lines/part-r-{part:05}").read_text().splitlines() == keys
        assert bool((tmp_path / f"dates/part-r-{part:05}").read_text()) == ("2017-11-28" in keys)


@pytest.mark.parametrize("name", ["out.tsv.gz", "out.csv.zst", "out.parquet", "folder"])
def test_the_bytes_do_not_depend_on_the_options(name, file, tmp_path):
    numbers = random.Random(1)
    source = file("".join(f"word{numbers.randrange(10**5):015}\n" for _ in range(150_000)))
    outputs = set()
    for options in ({"workers": 1}, {"workers": 64, "split_size": 9999}, {"memory": "200KB"}):
        path, parts = tmp_path / name, 100 if name == "folder" else None
        mr.word_count(source, path, overwrite=True, partitions=parts, **options)
        outputs.add(tuple(p.read_bytes() for p in (sorted(path.iterdir()) if parts else [path])))
    assert len(outputs) == 1


def test_arrow_polars_duckdb_and_parquet(result, tmp_path):
    result.write(tmp_path / "out.parquet")
    assert list(result) == ROWS
    assert result.to_polars().rows() == ROWS
    assert duckdb.sql("select * from result").fetchall() == ROWS
    assert pa.parquet.read_table(tmp_path / "out.parquet") == pa.table(result)


def test_pandas_and_numpy(result):
    frame, arrays = result.to_pandas(), result.to_numpy()
    assert list(frame.columns) == list(arrays) == result.columns
    assert (str(frame["n"].dtype), frame["n"][0], frame.iloc[1].isna().sum()) == ("Int64", 1, 5)
    assert [array.dtype.kind for array in arrays.values()] == list("TifMMb")
    assert tuple(array.tolist()[0] for array in arrays.values()) == ROWS[0]
    assert (
        arrays["n"].tolist()[1] is None and np.isnan(arrays["x"][1]) and np.isnat(arrays["day"][1])
    )


def test_lists_and_python_values_leave_too(tmp_path):
    lists = mr.Job(format=mr.fields(), key=mr.field(0), reduce=mr.collect(mr.field(1)))
    result = lists.run(iter(['a "x', "a y"]), tmp_path / "out.tsv")
    assert result.to_polars().rows() == [("a", ['"x', "y"])]
    assert (tmp_path / "out.tsv").read_text() == 'a\t["\\"x","y"]\n'
    objects = mr.Job(map=lambda line: [(line, (1, 2))]).run(iter("a"))
    assert objects.to_pandas()["value"][0] == objects.to_numpy()["value"][0] == (1, 2)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([[math.nan, b"x"]], [[None, "x"]]),
        ([{b"k": (-math.inf, "\ud800")}, b"x"], [{"k": [-math.inf, "\ud800"]}, "x"]),
        ([math.nan, math.inf, "a"], [None, math.inf, "a"]),
        ([math.nan, math.inf], [None, math.inf]),
    ],
)
def test_python_values_are_valid_json(values, expected, tmp_path):
    def written(**parts):
        job = mr.Job(map=lambda line: [(line, value) for value in values], **parts)
        job.run(iter("a"), tmp_path / "out.jsonl", overwrite=True)
        lines = (tmp_path / "out.jsonl").read_text().splitlines()
        return [json.loads(line, parse_constant=pytest.fail)["value"] for line in lines]

    assert written() == expected
    [collected] = written(reduce={"value": mr.collect()})
    assert collected[-1] == expected[-1]


@pytest.mark.parametrize("value", [[b"\xff"], {1: "a", "1": "b"}])
def test_what_json_cannot_hold_is_refused_but_shown(value, tmp_path):
    result = mr.Job(map=lambda line: [(line, value)]).run(iter("a"))
    with pytest.raises(mr.OutputError, match="JSON"):
        result.write(tmp_path / "out.jsonl")
    assert "1 row" in repr(result)


@pytest.mark.parametrize("package", ["pandas", "polars"])
def test_a_missing_package_is_named(package, result, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(mr.MissingExtraError, match=f"pip install {package}"):
        getattr(result, f"to_{package}")()


def test_an_empty_result_keeps_its_columns(tmp_path):
    result = mr.word_count(iter([]), tmp_path / "out.parquet")
    assert result.to_pandas().shape == result.to_polars().shape == (0, 2)
    assert result.to_numpy()["count"].dtype == np.int64
    assert pa.parquet.read_table(tmp_path / "out.parquet").column_names == ["word", "count"]


def test_to_dict():
    job = mr.Job(format=mr.fields(), key=[mr.field(0), mr.field(1)], reduce=mr.count())
    assert job.run(iter(["a b"])).to_dict() == {("a", "b"): 1}
    with pytest.raises(mr.ResultError, match="share a key"):
        mr.Job(map=lambda line: [(1, 1), (1, 2)]).run(iter("a")).to_dict()


def test_views_escape_the_users_text():
    result = mr.dedupe(iter([b"\x1b[31m<script>\xff", *(b"z%d" % n for n in range(20))]))
    assert "\\x1b[31m<script>\\xff" in repr(result) and "21 rows" in repr(result)
    assert "&lt;script&gt;" in result._repr_html_() and "<script" not in result._repr_html_()


def test_counters(file, tmp_path):
    counters = mr.word_count(file("a b a\n"), tmp_path / "out.tsv").counters
    names = ("records_read", "groups", "rows", "bytes_read", "bytes_written", "spills")
    assert [counters[name] for name in names] == [3, 2, 2, 6, 8, 0]
    assert {"seconds_map", "seconds_reduce", "seconds_write"} < counters.keys()


@pytest.mark.parametrize("options", [{}, {"workers": 3, "memory": "64KB"}])
def test_ordered_parts_are_consecutive_and_even(options, tmp_path):
    job = mr.Job(key={"n": mr.record().integer()}, order_by=mr.desc("n"), limit=9000)
    job.run(map(str, range(10_000)), tmp_path / "out", partitions=3, **options)
    parts = [part.read_text().split() for part in sorted((tmp_path / "out").glob("part*"))]
    assert parts == [list(map(str, range(top, top - 3000, -1))) for top in (9999, 6999, 3999)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("o.ndjson", b'{"word":"a","count":1}\n'),
        ("o.log", b"a\t1\n"),
        ("o.OUT", b"a\t1\n"),
        ("o.csv.bz2", b"word,count\na,1\n"),
        ("o.xz", b"a\t1\n"),
    ],
)
def test_a_name_gets_the_format_that_it_promises(name, content, tmp_path):
    mr.word_count(iter(["a"]), tmp_path / name)
    with {".bz2": bz2.open, ".xz": lzma.open}.get((tmp_path / name).suffix, open)(
        tmp_path / name, "rb"
    ) as file:
        assert file.read() == content


@pytest.mark.parametrize(
    "name", ["o.json", "o.xls", "o.xlsx.gz", "o.csv.lz4", "o.tar.gz", "o.parquet.gz"]
)
def test_a_name_that_promises_another_format_is_refused(name, tmp_path):
    with pytest.raises(mr.JobError, match="does not write"):
        mr.word_count(iter(["a"]), tmp_path / name)
    assert not any(tmp_path.iterdir())


def test_absurd_counts_are_refused_or_capped(tmp_path):
    with pytest.raises(mr.JobError, match="partitions= takes"):
        mr.word_count(iter(["a"]), tmp_path / "out", partitions=10**9)
    assert list(mr.word_count(iter(["a"]), workers=10**9)) == [("a", 1)]


@pytest.mark.parametrize("filling", [2.5, -math.inf])
def test_json_numbers_have_no_unit_and_may_be_infinite(filling, tmp_path):
    number = mr.field(0).number(unit="c", errors="missing")
    job = mr.Job(format=mr.fields(), select={"read": number, "full": number.fill_missing(filling)})
    job.run(iter(["1.5c", "1e-9c", "x", "-1e20c"]), tmp_path / "out.jsonl")
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line, parse_constant=pytest.fail) for line in lines] == [
        {"read": n, "full": n or filling} for n in (1.5, 1e-9, None, -1e20)
    ]
