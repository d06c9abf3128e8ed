"""Tables in memory as sources, and results as tables."""

import io
import sys
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmr as mr
from tests.support import run_script

F = mr.field
texts = st.text(max_size=30) | st.text("ab", max_size=2)
clocks = st.datetimes(datetime(1700, 1, 1), datetime(2200, 1, 1))
seconds = clocks.map(lambda time: time.replace(microsecond=0))
TYPES = {
    pa.null(): st.none(),
    pa.bool_(): st.booleans(),
    pa.int8(): st.integers(-128, 127),
    pa.uint32(): st.integers(0, 2**32 - 1),
    pa.int64(): st.integers(-(2**63), 2**63 - 1),
    pa.uint64(): st.integers(0, 2**63 - 1),
    pa.float32(): st.floats(width=32),
    pa.float64(): st.floats(),
    pa.decimal128(12, 2): st.decimals(-(10**9), 10**9, places=2),
    pa.decimal128(38, 18): st.decimals(-(10**9), 10**9, places=4),
    pa.decimal256(50, 0): st.integers(-(2**63), 2**63 - 1).map(Decimal),
    pa.string(): texts,
    pa.large_string(): texts,
    pa.json_(): st.sampled_from(["{}", '[1, "é"]']),
    pa.bool8(): st.integers(0, 1),
    pa.binary(): st.binary(max_size=20),
    pa.binary(3): st.binary(min_size=3, max_size=3),
    pa.uuid(): st.uuids().map(lambda uuid: uuid.bytes),
    pa.date32(): st.dates(),
    pa.date64(): st.dates(),
    pa.timestamp("s"): seconds,
    pa.timestamp("ns"): clocks,
    pa.timestamp("us", "America/New_York"): clocks,
    pa.timestamp("ms", "+05:30"): seconds,
    pa.duration("s"): st.integers(-(10**9), 10**9),
    pa.duration("ns"): st.timedeltas(timedelta(-9999), timedelta(9999)),
    pa.time32("s"): seconds.map(datetime.time),
    pa.time64("us"): st.times(),
}
options = st.fixed_dictionaries(
    {
        "workers": st.sampled_from([1, 3]),
        "split_size": st.sampled_from([None, 20_000, 500]),
        "memory": st.sampled_from([None, "1MB"]),
    }
)


@st.composite
def arrays(draw, type, values):
    """Sliced and in chunks, and long enough for several batches."""
    items = draw(
        st.lists(st.none() | values if draw(st.booleans()) else values, min_size=1, max_size=12)
    )
    whole = pa.array(items * draw(st.sampled_from([1, 200])), type)
    start, cut = sorted(draw(st.lists(st.integers(0, len(whole)), min_size=2, max_size=2)))
    return pa.chunked_array([whole[start:cut], whole[cut:]])


def spelled(table):
    return repr(table.to_pylist()), table.schema


@given(st.one_of([arrays(*pair) for pair in TYPES.items()]), options, st.booleans())
def test_a_carried_column_comes_out_unchanged(column, options, is_sorted):
    table = pa.table({"n": pa.array(range(len(column)), pa.int64()), "a": column})
    result = mr.Job(select=[F("n"), F("a")], order_by="n" if is_sorted else None).run(
        table, **options
    )
    assert spelled(pa.table(result)) == spelled(table)
    assert spelled(pa.table(mr.Job().run([result, result]))) == spelled(
        pa.concat_tables([table] * 2)
    )


@pytest.mark.parametrize("type", [t for t in TYPES if t != pa.uuid()], ids=str)
def test_it_does_through_parquet_too(type, tmp_path):
    value = {"null": None, "bool": True, "fixed_size_binary[3]": b"abc"}.get(
        str(type), 86_400_000 // 1000
    )
    value = "text" if "string" in str(type) or type == pa.binary() else value
    value = "{}" if type == pa.json_() else value
    value = 0 if "time" in str(type) or type in (pa.int8(), pa.bool8(), pa.date64()) else value
    pq.write_table(pa.table({"a": pa.array([value, None], type)}), tmp_path / "in.parquet")
    mr.Job().run(tmp_path / "in.parquet", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet") == pq.read_table(tmp_path / "in.parquet")


@pytest.mark.parametrize(
    "column",
    [
        pa.array([Decimal("12345678901234567.89")], pa.decimal128(20, 2)),
        pa.array([2**63], pa.uint64()),
        pa.array([10**18 + 1], pa.duration("ns")),
        pa.array([{"b": 1}]),
        pa.array([(1, 0, 0)], pa.month_day_nano_interval()),
        pa.array([(0, 0, 1)], pa.month_day_nano_interval()),
    ],
)
def test_a_column_that_cannot_be_carried_is_refused_by_name(column):
    table = pa.table({"n": [1], "odd": column})
    with pytest.raises(mr.FastMRError, match="column 'odd'"):
        mr.Job().run(table)
    assert list(mr.Job(select=F("n")).run(table)) == [(1,)]


@pytest.fixture(params=["memory", "parquet"])
def stored(request, tmp_path):
    """Gives a frame or a table as it is, or as a file of several row groups."""

    def store(table):
        if request.param == "memory":
            return table
        pq.write_table(pa.table(table), tmp_path / "in.parquet", row_group_size=2)
        return tmp_path / "in.parquet"

    return store


def test_an_unnamed_index_is_no_column(stored):
    frame = pd.DataFrame({"a": [1, 1, 2, 1, 1]}).query("a == 1")
    assert list(mr.dedupe(stored(frame))) == list(mr.dedupe(pa.table(frame))) == [(1,)]
    frame.index = pd.MultiIndex.from_product([[7], range(4)], names=["id", None])
    assert mr.Job().run(stored(frame)).columns == ["a", "id"]


@pytest.mark.parametrize("index", [pd.RangeIndex(9, 0, -2), pd.Index([3, 1, 4, 1, 5])])
def test_a_named_index_is_a_column(index, stored):
    source = stored(pd.DataFrame({"v": range(5)}, index.rename("id")))
    result = mr.Job().run(source, split_size=1)
    assert (result.columns, list(result)) == (["v", "id"], list(enumerate(index)))
    assert [id for [id] in mr.Job(select=F("id")).run(source)] == list(index)


def test_a_range_index_of_other_rows_is_ignored(stored):
    table = pa.table(pd.DataFrame({"v": [7, 8]}).rename_axis("id"))
    assert list(mr.Job().run(stored(table[1:]))) == [(8,)]


@pytest.mark.parametrize(
    ("column", "type"),
    [
        (pd.period_range("2024-01", periods=1, freq="M"), "pandas.period"),
        ([[{"a": 1}]], "list of struct"),
    ],
)
def test_a_refusal_names_the_type(column, type, stored):
    with pytest.raises(mr.JobError, match=f"'odd' is of the type {type},"):
        mr.Job().run(stored(pd.DataFrame({"odd": column})))


@pytest.mark.parametrize("column", [[1, "x"], [2**70, 1], [1j, 2j]])
def test_what_arrow_cannot_hold_matters_only_if_it_is_read(column):
    frame = pd.DataFrame({"odd": column, "v": [1, 2]})
    assert list(mr.Job(select=F("v")).run(frame)) == [(1,), (2,)]
    with pytest.raises(mr.JobError, match="column 'odd'"):
        mr.Job().run(frame)


def test_a_repeated_name_gets_an_underscore():
    result = mr.Job().run(pd.DataFrame([[1, 2]], columns=["v", "v"]))
    assert (result.columns, list(result)) == (["v", "v_"], [(1, 2)])


def test_nan_is_missing_to_keys_and_aggregates_and_the_type_stays(stored):
    source = stored(pa.table({"x": pa.array([np.nan, 0.5, None, 1.5, np.nan], pa.float32())}))
    keys = pa.table(mr.Job(key=F("x")).run(source))
    assert keys == pa.table({"x": pa.array([None, 0.5, 1.5], pa.float32())})
    reduce = {f.__name__: f(F("x")) for f in (mr.first, mr.last, mr.collect)}
    result = mr.Job(reduce=reduce).run(source)
    assert list(result) == [(0.5, 1.5, [0.5, 1.5])]
    assert pa.table(result).schema.types[:2] == [pa.float32()] * 2


@pytest.mark.parametrize("type", [pa.uint64(), pa.decimal128(38)])
def test_number_rounds_an_integer_that_is_too_large(type, stored):
    source = stored(pa.table({"n": pa.array([1, None, 2**64 - 1], type)}))
    assert list(mr.Job(select=F("n").number()).run(source)) == [(1.0,), (None,), (2.0**64,)]
    with pytest.raises(mr.InputError, match=r"column 'n'.*\.number\(\)"):
        mr.Job(reduce=mr.sum(F("n"))).run(source)


def test_an_interval_is_a_duration(tmp_path):
    query = "from (values (interval '1 day 1.5 seconds'), (null), (interval '-30 hours')) t(i)"
    result = mr.Job().run(duckdb.sql(query))
    assert list(result) == [(86_401.5,), (None,), (-108_000.0,)]
    assert duckdb.sql("from result").fetchall() == duckdb.sql(query).fetchall()
    duckdb.sql(query).limit(1).write_parquet(str(tmp_path / "in.parquet"))
    with pytest.raises(mr.JobError, match="'i' is of the type INTERVAL"):
        mr.Job().run(tmp_path / "in.parquet")


def as_views(texts):
    """Before version 25, pyarrow crashes when it exports short texts that it has cast."""
    return pa.array(texts.to_pylist(), pa.string_view())


LAYOUTS = {
    "offsets": lambda table: table,
    "views": lambda table: table.set_column(0, "k", as_views(table["k"]))[:],
    "dictionary": lambda table: table.set_column(0, "k", table["k"].dictionary_encode("encode")),
    "batches": lambda table: pa.RecordBatchReader.from_batches(table.schema, table.to_batches(70)),
    "pandas": lambda table: table.to_pandas(),
    "categories": lambda table: table.to_pandas(strings_to_categorical=True),
    "polars": lambda table: pl.from_arrow(table),
    "polars categories": lambda table: pl.from_arrow(table).cast({"k": pl.Categorical}),
    "duckdb": lambda table: duckdb.connect().from_arrow(table),
    "numpy": lambda table: {name: table[name].to_numpy() for name in table.column_names},
    "list": lambda table: [table[:5], table[5:]],
}


@given(arrays(pa.string(), texts), st.sampled_from([*LAYOUTS]), options)
def test_every_layout_gives_the_same_groups(keys, layout, options):
    table, expected = pa.table({"k": keys, "n": np.arange(len(keys))}), Counter()
    for n, key in enumerate(keys.to_pylist()):
        expected[key and key.upper()] += n
    job = mr.Job(key=F("k").upper(), reduce=mr.sum(F("n")))
    assert job.run(LAYOUTS[layout](table), **options).to_dict() == dict(expected)


def test_a_dict_of_arrays():
    table = {
        "n": np.ma.array([1, 2], ">i2", mask=[False, True]),
        "x": np.arange(4.0)[::2],
        "ok": np.array([True, False]),
        "day": np.array(["2024-02-29", "NaT"], "M8[D]"),
        "at": np.array(["2024-02-29T10:30", "NaT"], "M8[m]"),
        "took": np.array([1500, "NaT"], "m8[ms]"),
        "name": np.array(["é", ""]),
        "raw": np.array([b"\xff", b""]),
        "note": np.array(["a", None], np.dtypes.StringDType(na_object=None)),
        "tag": ["a", float("nan")],
    }
    assert list(mr.Job().run(table)) == [
        (
            1,
            0.0,
            True,
            date(2024, 2, 29),
            datetime(2024, 2, 29, 10, 30),
            1.5,
            "é",
            b"\xff",
            "a",
            "a",
        ),
        (None, 2.0, False, None, None, None, "", b"", None, None),
    ]
    for wrong in ({"a": [1], "b": [1, 2]}, {"a": [1, "x"]}, {"a": np.zeros((2, 2))}, {}):
        with pytest.raises(mr.JobError):
            mr.Job().run(wrong)


def test_a_result_leaves_as_each_kind_of_table():
    rows = [(n, f"{n:0{n % 20}}" if n % 7 else None) for n in range(30_000)]
    result = mr.Job(limit=29_000).run(pl.DataFrame(rows, ["n", "text"], orient="row"), memory="1MB")
    assert result.to_polars().rows() == duckdb.sql("from result").fetchall() == rows[:29_000]
    assert list(zip(*(column.tolist() for column in result.to_numpy().values()))) == rows[:29_000]
    assert result.to_pandas()["text"].dropna().tolist() == [t for _, t in rows[:29_000] if t]


def test_rows_in_input_order_leave_without_a_copy():
    result = mr.Job(select=[mr.record(), mr.record().integer()]).run(map(str, range(999)))
    one, other = (
        [column.chunk(0).buffers()[-1].address for column in pa.table(result).columns] for _ in "ab"
    )
    assert one == other


@pytest.mark.parametrize("workers", [1, 2])
def test_python_code_gets_rows(workers):
    def by_last_digit(row):
        yield row["text"][-1], row["n"]

    table = pl.DataFrame({"n": range(100_000)}).with_columns(text=pl.format("number {}", "n"))
    found = mr.Job(map=by_last_digit, reduce=mr.sum()).run(table, workers=workers).to_dict()
    assert found == {str(digit): sum(range(digit, 100_000, 10)) for digit in range(10)}


def test_built_in_jobs_take_tables():
    table = pd.DataFrame({"user": ["a", "b", "a"], "day": ["20240101"] * 3})
    assert list(mr.dedupe(table)) == [("a", "20240101"), ("b", "20240101")]
    assert list(mr.date_count(table, column="day")) == [(date(2024, 1, 1), 3)]
    assert (
        mr.access_count(table).to_dict()
        == mr.word_count(table["user"]).to_dict()
        == {"a": 2, "b": 1}
    )


def test_a_stream_is_read_only_as_far_as_the_limit_and_only_once():
    def endless():
        while True:
            yield pa.record_batch({"n": np.arange(100_000)})

    stream = pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), endless())
    result = mr.Job(limit=3).run(stream, out := io.BytesIO())
    assert out.getvalue() == b"0\n1\n2\n"
    with pytest.raises(mr.ResultError, match="read the output"):
        list(result)


def test_a_stream_that_fails_is_an_error():
    def failing():
        yield pa.record_batch({"n": [1]})
        raise OSError("the line dropped")

    with pytest.raises(mr.InputError, match="the line dropped"):
        mr.Job().run(pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), failing()))


def test_results_with_the_same_columns_are_one_source():
    job = mr.Job(format=mr.fields(), key={"at": F(0).time()}, reduce=mr.collect(F(1)))
    one, other = job.run(iter(["2024-01-01T01:00+08:00 a"])), job.run(iter(["2024-01-02 b"]))
    rows = mr.Job(select=[F("at").day(), F("collect")]).run([one, other, one])
    assert [(day.day, items) for day, items in rows] == [(1, ["a"]), (2, ["b"]), (1, ["a"])]
    with pytest.raises(mr.JobError, match="same columns"):
        mr.Job().run([one, mr.word_count(iter(["a"]))])


def test_json_values_keep_their_types_beside_text(file, tmp_path):
    sources = [file('{"v":10}\n{"v":9}\n', "a.jsonl"), file("v,w\nx,1\n,2\n", "b.csv")]
    results = [mr.Job(select=F("v")).run(source) for source in sources]
    for order in (results, results[::-1]):
        mr.Job(order_by="v", select=F("v")).run(order, tmp_path / "out.jsonl", overwrite=True)
        assert (tmp_path / "out.jsonl").read_text() == '{"v":""}\n{"v":"x"}\n{"v":9}\n{"v":10}\n'
    with pytest.raises(mr.JobError, match="column 'collect'"):
        mr.Job().run([mr.Job(reduce=mr.collect(F("v"))).run(source) for source in sources])


@pytest.mark.whole_process
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_over_two_gibibytes_of_text_are_read_in_place():
    printed = run_script(
        """
        import numpy as np, pyarrow as pa
        import fastmr as mr

        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10

        text, offsets = np.zeros(2200 << 20, "u1"), np.arange(2201) << 20
        text[offsets[:-1]] = np.arange(2200) // 2100 + ord("a")
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text)]
        table = pa.table({"t": pa.Array.from_buffers(pa.large_string(), 2200, buffers)})
        before = peak()
        print(*mr.Job(key=mr.field("t")[:1], reduce=mr.count()).run(table), peak() - before < 100)
        """
    )
    assert printed == "('a', 2100) ('b', 100) True\n"


@pytest.mark.parametrize("convert", [mr.Result.to_pandas, mr.Result.to_polars, mr.Result.to_numpy])
def test_a_conversion_raises_fastmrs_own_errors(convert):
    result = mr.Job(select=mr.record().time()).run(iter(["2024-01-01", "2024-01-01T00:00Z"]))
    with pytest.raises(mr.ResultError, match="zone="):
        convert(result)
