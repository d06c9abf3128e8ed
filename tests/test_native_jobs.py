"""Jobs of one's own, built from expressions and aggregates."""

import io
import math
import pickle
import sys
from datetime import date, datetime
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmr as mr
from tests.support import setups

A, B, N = mr.field(0), mr.field(1), mr.field(2)
PIPES = mr.fields("|")
names = st.text("ab\0\x01é", max_size=3) | st.just("long" * 6)
integers = st.none() | st.integers(-3, 3) | st.integers(-(2**55), 2**55)
floats = st.none() | st.floats(-1e30, 1e30) | st.sampled_from([0.1, 1e-300, 1e100, -1e100, 1.0])


def encoded(rows):
    return "".join(f"{a}|{b}|{'' if n is None else n}|x\n" for a, b, n in rows).encode()


def grouped(rows, key):
    groups = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def present(rows):
    return [n for _, _, n in rows if n is not None]


def run(setup, rows, **parts):
    job = pickle.loads(pickle.dumps(mr.Job(format=PIPES, **parts)))
    return list(setup.run(job.run, encoded(rows), encoding="utf-8"))


def rows_of(numbers):
    return st.lists(st.tuples(names.map("k".__add__), names, numbers), max_size=40)


@given(setups, rows_of(integers), st.booleans())
def test_every_aggregate(setup, rows, has_key):
    n = N.integer()
    functions = [mr.count, mr.sum, mr.min, mr.max, mr.count_distinct, mr.first, mr.last, mr.collect]
    reduce = {"rows": mr.count(), **{f.__name__: f(n) for f in functions}}
    reduce |= {f"text_{f.__name__}": f(B) for f in functions[2:]}

    def summary(values):
        ends = (values[0], values[-1]) if values else (None, None)
        return (
            min(values, default=None),
            max(values, default=None),
            len(set(values)),
            *ends,
            values or None,
        )

    groups = grouped(rows, lambda row: row[:1]) if has_key else {(): rows}
    expected = [
        (*key, len(g), len(present(g)), sum(present(g)) if present(g) else None)
        + summary(present(g))
        + summary([b for _, b, _ in g])
        for key, g in sorted(groups.items())
    ]
    assert run(setup, rows, key=A if has_key else None, reduce=reduce) == expected


@given(setups, rows_of(floats))
def test_float_sums_are_exact(setup, rows):
    expected = [
        (key, math.fsum(v), math.fsum(v) / len(v)) if (v := present(g)) else (key, None, None)
        for key, g in sorted(grouped(rows, lambda row: row[0]).items())
    ]
    reduce = {"sum": mr.sum(N.number()), "mean": mr.mean(N.number())}
    assert run(setup, rows, key=A, reduce=reduce) == expected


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


@given(setups, rows_of(integers), st.integers(1, 4), st.booleans())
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


def test_text_keys_are_never_taken_for_numbers():
    ids = ["007", "12345678901234567890", "12345678901234567891", "7"]
    assert list(mr.Job(format=mr.csv(header=False), key=A).run(iter(ids))) == [(i,) for i in ids]


def piece(pieces, index):
    return pieces[index] if -len(pieces) <= index < len(pieces) else None


@given(
    st.lists(
        st.text("aZ,, \t\u3000éİΣ中😀", max_size=20)
        | st.text(st.characters(codec="utf-8", min_codepoint=14))
    ),
    st.none() | st.integers(-9, 9),
    st.integers(-4, 4),
)
def test_text_expressions_do_as_python_does(texts, start, index):
    text, texts = mr.record(), ["x", *texts]
    select = [
        text[start:index],
        text.lower(),
        text.strip(),
        text.split(",")[index],
        text.split()[index],
    ]
    select += [text.contains("é,"), text.startswith("a"), text < "a,", text.isin(["", "a"])]
    assert list(mr.Job(select=select).run(iter(texts))) == [
        (t[start:index], t.lower(), t.strip(), piece(t.split(","), index), piece(t.split(), index))
        + ("é," in t, t.startswith("a"), t < "a,", t in ("", "a"))
        for t in texts
    ]


def values(expression, *lines):
    return [value for [value] in mr.Job(format=PIPES, select=expression).run(iter(lines))]


def test_missing_values_behave_as_null():
    a, b, lines = A.integer() > 0, B.integer() > 0, ["1|NA", "0|NA", "NA|NA", "1|1", "1|0"]
    assert values(a & b, *lines) == [None, False, None, True, False]
    assert values(a | b, *lines) == [True, None, None, True, True]
    assert values(~b, *lines) == [None, None, None, False, True]
    assert values(A.integer() / B.integer(), *lines) == [None, None, None, 1.0, None]
    assert len(mr.Job(format=PIPES, where=~b).run(iter(lines))) == 1


def test_arithmetic():
    assert values(1 - A.integer() * 3 + -B.integer(), "2|5") == [-10]
    assert values(A.integer() / 4 + B.number(), "2|0.25") == [0.75]
    assert values(A.time() - B.date(), "2020-03-01 00:00:01.5|2020-02-28") == [172_801.5]
    with pytest.raises(mr.RecordError, match=r"line 2.*too large"):
        values(A.integer() * 4, "1", str(2**62))


def test_times_truncate_and_compare():
    time, line = A.time(), "2020-05-17 10:22:33"
    starts = [date(2020, 1, 1), date(2020, 5, 1), date(2020, 5, 17), datetime(2020, 5, 17, 10)]
    assert [
        values(e, line)[0] for e in (time.year(), time.month(), time.day(), time.hour())
    ] == starts
    assert values((time > date(2020, 5, 17)) & (time.day() == "2020-05-17"), line) == [True]


def test_regular_expressions():
    lines = ["id=12(x)", "none", "é=7"]
    assert values(A.extract(r"[(]?=(\d)(\d)?"), *lines) == ["1", None, "7"]
    assert values(A.extract(r"\(.\)"), *lines) == ["(x)", None, None]
    assert values(A.matches(r"^.=\d"), *lines) == [False, False, True]
    with pytest.raises(mr.JobError, match="regular expression"):
        values(A.matches("("), *lines)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.compute", None)
    with pytest.raises(mr.MissingExtraError, match=r"fastmr\[arrow\]"):
        values(A.matches("a"), "a")


def test_lookups():
    prices = mr.Job(format=PIPES, select=[A, B.number()]).run(iter(["tea|1.5", "jam|NA"]))
    assert values(A.lookup(prices) * 2, "tea", "jam", "ink") == [3.0, None, None]
    assert values(A.integer().lookup({1: "one", 2.5: "?"}), "1", "2", "NA") == ["one", None, None]
    assert values(A.date().lookup({date(2020, 1, 1): True}), "20200101", "20200102") == [True, None]


def test_a_condition_guards_the_conversions_after_it():
    job = mr.Job(format=PIPES, where=(A == "n") & (B.integer() > 1), reduce=mr.sum(B.integer()))
    assert list(job.run(iter(["n|2", "word|two", "n|1"]))) == [(2,)]


def test_with_field_keeps_the_other_bytes(file):
    record = mr.record().with_field("b", mr.field("b").number() * 2).with_field("a", "x;y")
    out = io.BytesIO()
    mr.Job(format=mr.csv(), select=record).run(file('a;b;c\r\n1; "2" ;"z"\r\n3;NA;\n'), out)
    assert out.getvalue() == b'a;b;c\r\n"x;y"; "4" ;"z"\r\n"x;y";NA;\n'


def test_columns_are_named(file):
    source, city = file("City,n,m,m\nOslo,1,2,3\n"), mr.field("city")

    def columns(**parts):
        return mr.Job(format=mr.csv(header=True), **parts).run(source).columns

    assert columns() == ["City", "n", "m", "m_3"]
    assert columns(key=city.lower(), reduce=mr.count()) == ["city", "count"]
    assert columns(key=A, reduce=mr.top(1, mr.field("n"))) == ["key", "n"]
    assert columns(key=(A, B), reduce={"best": mr.top(1, mr.field("n"))}) == [
        "key_0",
        "key_1",
        "best",
    ]
    assert list(mr.Job(key=mr.filename()).run(source)) == [(str(source),)]


@pytest.mark.parametrize("memory", [None, "16KB"])
def test_a_result_is_the_next_source(memory):
    counts = mr.word_count((f"w{n % 1000} w{n % 7}" for n in range(3000)), memory=memory)
    job = mr.Job(where=mr.field("count") > 3, reduce=mr.collect(mr.field("word")))
    assert list(job.run(counts, workers=3, memory=memory)) == [([f"w{n}" for n in range(7)],)]
    with pytest.raises(mr.JobError, match="'word', 'count'"):
        mr.Job(key=mr.field("n")).run(counts)


def test_parquet_columns_keep_their_types(tmp_path):
    columns = {
        "name": pa.array(["a", None, "a"]).dictionary_encode(),
        "n": pa.array([1, None, 3], pa.int16()),
        "x": [0.5, float("nan"), None],
        "day": [date(1, 1, 1), None, date(2020, 2, 29)],
        "time": pa.array([datetime(1969, 12, 31, 1, 2, 3, 4)] * 3, pa.timestamp("ns")),
        "ok": [True, None, False],
        "raw": [b"\xff", b"", None],
    }
    pa.parquet.write_table(pa.table(columns), tmp_path / "in.parquet", row_group_size=2)
    expected = [
        tuple(None if v != v else v for v in r.values()) for r in pa.table(columns).to_pylist()
    ]
    assert list(mr.Job(format=mr.parquet()).run(tmp_path, workers=2, split_size=1)) == expected
    job = mr.Job(format=mr.parquet(), key=mr.field("name"), reduce=mr.sum(mr.field("n")))
    assert list(job.run(tmp_path)) == [(None, None), ("a", 4)]
    (tmp_path / "other").write_text("text")
    with pytest.raises(mr.InputError, match="other"):
        job.run(tmp_path)


@pytest.fixture
def parquet(tmp_path):
    """Writes a file of one column, and returns its path."""

    def write(column, **options):
        pa.parquet.write_table(pa.table({"a": column}), tmp_path / "in.parquet", **options)
        return tmp_path / "in.parquet"

    return write


def read_parquet(path, **options):
    return [value for [value] in mr.Job(format=mr.parquet()).run(path, **options)]


CENTS = [Decimal(n) / 100 for n in range(-100, 2000)]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array(CENTS, pa.decimal128(10, 2)), list(map(float, CENTS))),
        (pa.array([*CENTS, None], pa.decimal128(38, 18)), [*map(float, CENTS), None]),
        (pa.array([10**17 + 1, None], pa.decimal128(38, 0)), [10**17 + 1, None]),
        (pa.array([UUID(int=2**127).bytes, None], pa.uuid()), [str(UUID(int=2**127)), None]),
        (pa.array(["{}"], pa.json_()), ["{}"]),
        (
            pa.array([-1, None], pa.timestamp("ns")),
            [datetime(1969, 12, 31, 23, 59, 59, 999999), None],
        ),
        (pa.array([0], pa.timestamp("ns", "+09:00")), [datetime(1970, 1, 1, 9)]),
    ],
)
def test_parquet_values_are_exact(column, expected, parquet):
    assert read_parquet(parquet(column)) == expected


def test_parquet_times_of_96_bits_span_the_calendar(parquet):
    times = [datetime(1, 1, 1), datetime(9999, 12, 31)]
    assert read_parquet(parquet(times, use_deprecated_int96_timestamps=True)) == times


@pytest.mark.parametrize(
    "column",
    [pa.array([2**64 // 1000 + 10**12], pa.timestamp("ms")), pa.array([2**63], pa.decimal128(38))],
)
def test_a_parquet_value_that_does_not_fit_is_an_error(column, parquet):
    with pytest.raises(mr.InputError, match=r"in.parquet.*column 'a'"):
        read_parquet(parquet(column))


def test_parquet_text_must_be_utf8_or_read_as_bytes(parquet):
    path = parquet(pa.array([b"\xff"]).view(pa.string()))
    with pytest.raises(mr.InputError, match=r"in.parquet.*column 'a'.*encoding="):
        read_parquet(path)
    assert read_parquet(path, encoding="bytes") == [b"\xff"]


def test_a_damaged_parquet_page_is_named(parquet):
    path = parquet([0x41414141], compression="none", write_page_checksum=True)
    whole = path.read_bytes()
    for damaged in (whole.replace(b"AAAA", b"AAAB"), whole[:4] + b"\xff" * 10 + whole[14:]):
        path.write_bytes(damaged)
        with pytest.raises(mr.InputError, match=r"in\.parquet"):
            read_parquet(path)


@pytest.mark.parametrize(
    ("header", "columns"),
    [("a_2,a,a", "a_2 a a_2_"), ("a,a,a_1", "a a_1_ a_1"), ("field_1,,b", "field_1 field_1_ b")],
)
def test_a_generated_name_takes_no_other_columns(header, columns):
    result = mr.Job(format=mr.csv(header=True)).run(iter([header, "1,2,3"]))
    assert (result.columns, list(result)) == (columns.split(), [("1", "2", "3")])


def test_a_generated_name_takes_no_other_expressions():
    job = mr.Job(format=mr.csv(), select=[mr.field("a"), mr.field("a"), mr.field("value_0")])
    result = job.run(iter(["a,value_0", "1,2"]))
    assert (result.columns, list(result)) == (["value_0_", "value_1", "value_0"], [("1", "1", "2")])


def test_a_job_is_frozen():
    for name in ("limit", "limt"):
        with pytest.raises(AttributeError):
            setattr(mr.Job(), name, 3)


def test_a_result_is_one_input():
    inputs = mr.inputs(mr.word_count(iter(["a b a"])))
    assert [input.name for input in inputs] == ["<result>"]
    assert mr.access_count(inputs, weight=1).to_dict() == {"a": 2, "b": 1}
    with pytest.raises(mr.JobError, match="only source"):
        mr.dedupe(inputs * 2)


def test_slices_and_pieces_take_any_integer():
    assert values(A[-(10**30) : 10**30], "ab") == ["ab"]
    assert values(A.split()[10**30], "ab") == [None]


def test_every_public_name_is_listed():
    assert {*mr.__all__, "Order", "Row"} <= set(dir(mr))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mr.Job(format=mr.csv(), where=A > 5), "compares text with an integer"),
        (lambda: mr.Job(format=mr.csv(header=True), where=A > 5, order_by="x"), "compares text"),
        (lambda: A == "a" and B == "b", "&"),
        (lambda: mr.Job(format=PIPES, reduce=mr.sum(A)), "needs numbers"),
        (lambda: mr.Job(format=PIPES, key=A.month()), r"\.date\(\)"),
        (lambda: mr.Job(format=PIPES, key="name"), r"field\('name'\)"),
        (lambda: mr.Job(format=PIPES, key=A, order_by="n"), "the columns are 'key'"),
        (lambda: mr.Job(format=mr.access_log(), key=mr.field("ip")), "'host', 'user'"),
        (lambda: mr.Job(key=mr.record(), reduce=mr.count), "parentheses"),
        (lambda: mr.Job(key=mr.record(), select=mr.record()), "select="),
        (lambda: mr.Job(key=A).run(iter([])), "format="),
        (lambda: A.lookup([1]), "mapping"),
        (lambda: A["a":], "sliced"),
        (lambda: A[:1.5], "sliced"),
        (lambda: A.split(1), "separator"),
        (lambda: A.isin(1), "collection"),
        (lambda: A.number(unit=1), "unit="),
        (lambda: A.integer(thousands=1), "thousands="),
        (lambda: A.date(1), "format"),
        (lambda: mr.csv(quote=1), "quote="),
        (lambda: mr.Job(format=PIPES, reduce=mr.top(1, by=1)), r"field\(1\)"),
        (lambda: mr.Job(order_by=1), "order_by="),
        (lambda: mr.Job(format=PIPES, key=A, order_by=A), "order_by="),
        (lambda: mr.Job(key=mr.record(), combine=zip, reduce=mr.count()), "map="),
        (lambda: mr.dedupe({"a": 1}), "a source is"),
        (lambda: A.date("%Q"), "%Q"),
        (lambda: mr.dedupe(iter([]), worker=2), "no option 'worker'"),
        (lambda: mr.dedupe(iter([]), memory="lots"), "memory="),
        (lambda: mr.dedupe(iter([]), on_error="ignore"), "on_error="),
        (lambda: mr.dedupe(iter([]), encoding="klingon"), "encoding="),
        (lambda: mr.dedupe(iter([]), partitions=2), "folder"),
    ],
)
def test_a_mistake_is_reported_before_any_data_is_read(make, message):
    with pytest.raises(mr.JobError, match=message):
        make()
