"""`join`, against nested loops and DuckDB: in a shared table, and partitioned."""

import csv
import io
import json
import random
from datetime import UTC, date, datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from tests.support import on_linux, peak_growth, quietly, setups

F = mr.field
HOWS = ["inner", "left", "full", "semi", "anti"]
both_ways = pytest.mark.parametrize("memory", [None, "16KB"], ids=["table", "partitioned"])
PADDING = "".join(f"absent{n},{n}\n" for n in range(100))  # too many rows for a table in 16 KB


def joined(left, right, how, width=1):
    """Rows start with `width` keys."""

    def match(a, b):
        return a[:width] == b[:width] and None not in a[:width]

    if how in ("semi", "anti"):
        return [a for a in left if any(match(a, b) for b in right) == (how == "semi")]
    rows = []
    for a in left:
        matches = [b[width:] for b in right if match(a, b)]
        rows += [a + b for b in matches or [(None,)] * (how != "inner")]
    lone = [b for b in right if how == "full" and not any(match(a, b) for a in left)]
    return rows + [(*b[:width], None, *b[width:]) for b in lone]


def table(names, types, rows):
    columns = [pa.array([row[i] for row in rows], type) for i, type in enumerate(types)]
    return pa.table(columns, names)


def as_csv(names, rows):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([names, *rows])
    return text.getvalue()


texts = st.sampled_from(["", "a", "a\0", "\1", "\2b", "é", "x" * 40, "x" * 41, 'q",\n'])
KEYS = {
    pa.string(): texts,
    pa.int64(): st.sampled_from([0, 1, -1, 256, 2**63 - 1, -(2**63)]),
    pa.float64(): st.sampled_from([0.0, 1.5, 1e300, -2.0]),
    pa.date32(): st.sampled_from([date(1, 1, 1), date(2020, 2, 29), date(2020, 3, 1)]),
    pa.bool_(): st.booleans(),
}


@given(
    setups,
    st.sampled_from(HOWS),
    st.lists(st.sampled_from([*KEYS]), min_size=1, max_size=2),
    st.data(),
)
def test_typed_keys(setup, how, types, data):
    row = st.tuples(*(KEYS[type] | st.none() for type in types), texts | st.none())
    left, right = (data.draw(st.lists(row, max_size=25)) for _ in "lr")
    on = [f"k{i}" for i in range(len(types))]
    sides = (table([*on, "v"], [*types, pa.string()], rows) for rows in (left, right))
    options = {"workers": setup.workers, "memory": setup.memory, "split_size": setup.split_size}
    found = mr.Job().run(mr.join(*sides, on, how), **options)
    assert list(found) == joined(left, right, how, len(on))
    assert found.columns == [*on, "v", "v_right"][: len(on) + (1 if how in ("semi", "anti") else 2)]


@settings(max_examples=40)
@given(
    setups,
    st.sampled_from(HOWS),
    *[st.lists(st.tuples(texts, texts.filter(bool)), max_size=25)] * 2,
)
def test_csv_files_whose_empty_keys_are_missing(setup, how, left, right):
    def run(source, **options):
        other = io.BytesIO(as_csv(["k", "b"], right).encode())
        return mr.Job(format=mr.csv()).run(mr.join(source, other, "k", how), **options)

    found = setup.run(run, as_csv(["k", "a"], left).encode())
    expected = joined(*([(k or None, v) for k, v in rows] for rows in (left, right)), how)
    assert list(found) == [(k or "", *rest) for k, *rest in expected]


@pytest.mark.parametrize("memory", [None, "256KB"])
@pytest.mark.parametrize("how", HOWS)
def test_skewed_and_repeated_keys_agree_with_duckdb(how, memory):
    """One key's right rows are larger than the small budget."""
    draw = random.Random(how)
    left_keys = [int(draw.paretovariate(0.3)) % 9000 + 1 for _ in range(3000)] + [0] * 3 + [None]
    right_keys = [draw.randrange(1, 20_000) for _ in range(6000)] + [0] * 9000 + [None, -1] * 2000
    left, right = (
        pa.table(
            {
                "k": draw.sample(keys, len(keys)),
                name: range(len(keys)),
                "pad": ["x" * 30] * len(keys),
            }
        )
        for keys, name in ((left_keys, "i"), (right_keys, "j"))
    )
    order = "i" if how in ("semi", "anti") else "i NULLS LAST, j"
    query = f"SELECT * FROM l {how} JOIN r USING (k) ORDER BY {order}"
    expected = duckdb.connect().register("l", left).register("r", right).sql(query).fetchall()
    found = mr.Job().run(mr.join(left, right, "k", how), memory=memory, workers=2)
    assert list(found) == expected
    assert bool(found.counters["spills"]) == bool(memory)


@pytest.fixture
def orders(file):
    return file("id,customer,price\n1,ann,2.5\n2,bob,4\n3,ann,1\n4,cy,8\n", "orders.csv")


@pytest.fixture
def customers(file):
    return file(
        "Shop\n\ncustomer;id\nann;7\nbob;8\nbob;9\n" + PADDING.replace(",", ";"), "customers.csv"
    )


@both_ways
def test_any_job_runs_on_a_join(orders, customers, memory):
    def run(how="inner", **parts):
        return list(mr.Job(**parts).run(mr.join(orders, customers, "customer", how), memory=memory))

    def mapper(row):
        yield row["customer"], row["id_right"]

    total = mr.sum(F("price").number())
    assert run(key=F("id_right").integer(), reduce=total) == [(7, 3.5), (8, 4), (9, 4)]
    assert run("left", reduce=mr.count()) == [(5,)]
    assert run("left", where=F("customer_right").is_missing(), select=F("id")) == [("4",)]
    assert run(select=[F(0), F(-1)], limit=2) == [("1", "7"), ("2", "8")]
    assert run(key=F("customer"), reduce=mr.last(F("id_right"))) == [("ann", "7"), ("bob", "9")]
    assert run(map=mapper, reduce=mr.collect()) == [("ann", ["7", "7"]), ("bob", ["8", "9"])]
    assert run(select=[F("id"), F("other", default="-")], limit=1) == [("1", "-")]
    assert run(select=mr.filename(), limit=1) == [(str(orders),)]
    assert run(key=F("customer").chars().explode(), reduce=mr.count()) == [
        ("a", 2),
        ("b", 4),
        ("n", 4),
        ("o", 2),
    ]


@both_ways
def test_a_semi_join_writes_records_as_they_were(file, customers, tmp_path, memory):
    left = file('customer;note\r\n"ann"; a\r\n\r\ncy;b\r\n', "left.csv")
    mr.Job().run(mr.join(left, customers, "customer", "semi"), tmp_path / "out.csv", memory=memory)
    assert (tmp_path / "out.csv").read_bytes() == b'customer;note\r\n"ann"; a\r\n'


@both_ways
def test_joins_nest_on_either_side(file, orders, customers, memory):
    cities = file("id,city\n7,Oslo\n9,Rome\n" + PADDING, "cities.csv")
    job = mr.Job(select=[F("id"), F("city")])
    on_left = mr.join(mr.join(orders, customers, "customer"), cities, {"id_right": "id"}, "left")
    on_right = mr.join(orders, mr.join(customers, cities, "id", "left"), "customer")
    expected = [("1", "Oslo"), ("2", None), ("2", "Rome"), ("3", "Oslo")]
    assert list(job.run(on_left, memory=memory)) == expected
    assert list(job.run(on_right, memory=memory)) == expected


def test_sides_of_any_format(file, orders, tmp_path):
    records = [{"id": 1, "who": {"name": "Ann"}, "price": 0}, {"id": "3", "late": True}]
    events = file("".join(json.dumps(record) + "\n" for record in records), "events.jsonl")
    pq.write_table(pa.table({"id": [3, 1], "n": [0.5, None]}), tmp_path / "numbers.parquet")
    numbers = mr.Job().run(tmp_path / "numbers.parquet")

    def run(names, *sides, on="id", **options):
        return list(mr.Job(select=[*map(F, names)]).run(mr.join(*sides, on, **options)))

    names = ["price", "who.name", "price_right"]
    assert run(names, orders, events) == [("2.5", "Ann", "0"), ("1", None, None)]
    assert run(["late", "customer"], events, orders) == [(None, "ann"), ("true", "ann")]
    for other in (
        tmp_path / "numbers.parquet",
        numbers,
        {"id": numbers.to_numpy()["id"], "n": [0.5, None]},
    ):
        assert run(["id", "n"], orders, other) == [("1", None), ("3", 0.5)]
        assert run(["id", "price"], other, orders) == [(3, "1"), (1, "2.5")]
    plain = {"formats": (mr.fields(), mr.fields()), "on": {1: 0}}
    assert run([0, "field_1_right"], iter(["a b", "b c"]), iter(["b x"]), **plain) == [("a", "x")]


@both_ways
@pytest.mark.parametrize("how", ["inner", "full"])
def test_whole_rows_of_json_keep_their_types_and_lose_no_key(file, tmp_path, how, memory):
    left = file('{"id": 1, "tags": ["a"]}\n{"ok": null, "id": 2}\n', "left.jsonl")
    lines = "".join(f'{{"id": {n}, "who": {{"n": {n}}}}}\n' for n in range(1, 150))
    right, out = file(lines, "right.jsonl"), tmp_path / "out.jsonl"
    mr.Job(limit=2).run(mr.join(left, right, "id", how), out, memory=memory)
    assert [json.loads(line) for line in out.read_text().splitlines()] == [
        {"id": 1, "tags": ["a"], "ok": None, "who": {"n": 1}},
        {"id": 2, "tags": None, "ok": None, "who": {"n": 2}},
    ]
    late = file(lines + '{"id": 1, "late": 1}\n', "late.jsonl")
    for sides in ((left, late), (late, left), (mr.join(left, late, "id"), left)):
        with pytest.raises(mr.RecordError, match=r"late.jsonl, line 150.*select the fields"):
            mr.Job().run(mr.join(*sides, "id", how), memory=memory)


def test_whole_rows_lose_no_column_of_a_later_file(file):
    source = mr.join(
        [file("k,a\n1,x\n", "a.csv"), file("k,a,b\n1,y,z\n", "b.csv")], {"k": [1]}, "k"
    )
    assert list(mr.Job(select=F("a")).run(source)) == [("x",), ("y",)]
    with pytest.raises(mr.InputError, match="other columns"):
        mr.Job().run(source)


def test_a_text_beside_a_date_matches_only_at_midnight(file):
    times = file("t,n\n20200101,1\n2020-01-01 12:00,2\n", "times.csv")
    source = mr.join(times, pa.table({"t": [date(2020, 1, 1)]}), "t")
    assert list(mr.Job(select=F("n")).run(source)) == [("1",)]


def test_keys_may_be_computed(file, orders):
    names = file("name,age\nANN,30\n", "names.csv")
    source = mr.join(orders, names, {"customer": F("name").lower()})
    assert list(mr.Job(select=[F("id"), F("name")]).run(source)) == [("1", "ANN"), ("3", "ANN")]
    source = mr.join(orders, {"price": [1, 4], "size": [1, 2]}, F("price").number())
    assert list(mr.Job(select=[F("id"), F("size")]).run(source)) == [("2", 2), ("3", 1)]


def test_times_match_as_they_compare(file):
    def matches(left, right):
        source = mr.join(file(f"t\n{left}\n", "left.csv"), pa.table({"t": right}), "t")
        return len(mr.Job().run(source))

    noon = datetime(2020, 1, 1, 12)
    assert matches("2020-01-01T13:00+01:00", [noon.replace(tzinfo=UTC)]) == 1
    assert matches("2020-01-01T12:00+01:00", [noon.replace(tzinfo=UTC)]) == 0
    assert matches("2020-01-01T12:00+01:00", [noon, None]) == 1
    with pytest.raises(mr.RecordError, match="zone="):
        matches("2020-01-01T12:00", [noon.replace(tzinfo=UTC)])
    mixed = file("t\n2020-01-01T12:00Z\n2020-01-01T12:00\n", "mixed.csv")
    with pytest.raises(mr.JobError, match="all have an offset"):
        mr.Job().run(mr.join(mixed, mixed, F("t").time()))


@both_ways
def test_bad_records_of_both_sides_have_their_files_and_lines(file, tmp_path, memory):
    left = file("k,a\n1,x\n?,y\n2,z\n", "left.csv")
    right = file("k,b\n1,x\n2,y\n!,z\n" + PADDING.replace("absent", "-"), "right.csv")
    source = mr.join(left, right, F("k").integer())
    with pytest.raises(mr.RecordError, match=r"right.csv, line 4"):
        mr.Job().run(source, memory=memory)
    with pytest.warns(mr.SkippedRecordsWarning, match="skipped 2"):
        found = mr.Job(select=F("b")).run(source, memory=memory, on_error=tmp_path / "bad.csv")
    assert list(found) == [("x",), ("y",)]
    listed = list(csv.reader((tmp_path / "bad.csv").read_text().splitlines()))[1:]
    assert [row[:2] for row in listed] == [[str(right), "4"], [str(left), "3"]]
    assert (found.counters["records_read"], found.counters["records_skipped"]) == (106, 2)


@both_ways
def test_only_joined_rows_are_converted(file, orders, memory):
    ages = file("customer,age\nann,30\nzed,?\ncy,old\n" + PADDING, "ages.csv")
    job, source = mr.Job(select=F("age").integer()), mr.join(orders, ages, "customer")
    with pytest.raises(mr.RecordError, match="'old' in column 'age' of the right side"):
        job.run(source, memory=memory)
    with quietly():
        assert list(job.run(source, memory=memory, on_error="skip")) == [(30,), (30,)]


@both_ways
def test_a_small_left_side_is_the_table_where_order_cannot_show(orders, customers, memory):
    source = mr.join(orders, customers, "customer")
    job = mr.Job(key=[F("customer"), F("id")], reduce=mr.sum(F("id_right").integer()))
    found = job.run(source, memory=memory)
    assert list(found) == [("ann", "1", 7), ("ann", "3", 7), ("bob", "2", 17)]
    with pytest.raises(mr.RecordError, match="'ann' in column 'customer' of the left side"):
        mr.Job(reduce=mr.sum(F("customer").integer())).run(source, memory=memory)


def test_mistakes_are_named(file, orders, customers):
    events, plain = file('{"id": 1}\n', "events.jsonl"), file("a b\n")
    for make, message in [
        (lambda: mr.join(orders, customers, "id", "cross"), "'anti'"),
        (lambda: mr.join(orders, customers, []), "on="),
        (lambda: mr.join(*[io.BytesIO()] * 2, "id"), "only once"),
        (lambda: mr.join(orders, customers, "id", formats=mr.csv()), "formats="),
        (
            lambda: mr.Job().run(mr.join(orders, customers, "price")),
            "customers.csv.*no column 'price'",
        ),
        (lambda: mr.Job(select=F("x")).run(mr.join(orders, customers, "id")), "'customer_right'"),
        (lambda: mr.Job().run(mr.join(orders, plain, {"id": 0})), "formats="),
        (
            lambda: mr.Job().run(mr.join(orders, plain, {"id": 0}, formats=(None, mr.fields()))),
            "select the fields",
        ),
        (lambda: mr.Job(select=F("x")).run(mr.join(orders, events, "id")), "no record has"),
        (lambda: mr.Job().run(mr.join({"k": [1]}, {"k": [True]}, "k")), "cannot join"),
        (lambda: mr.Job().run([mr.join(orders, orders, "id"), orders]), "whole source"),
    ]:
        with pytest.raises(mr.JobError, match=message):
            make()


def test_neither_side_is_overwritten(orders, customers):
    with pytest.raises(mr.FastMRError, match="input"):
        mr.Job().run(mr.join(orders, customers, "customer"), customers, overwrite=True)


def test_a_sample_of_a_join_does_not_depend_on_the_budget():
    source = mr.join({"k": [1, 2]}, {"k": [1, 2] * 1000, "n": range(2000)}, "k")
    job = mr.Job(where=mr.sample(0.25), select=F("n"))
    first, second = (list(job.run(source, memory=memory)) for memory in (None, "64KB"))
    assert first == second
    assert 400 < len(first) < 600


@on_linux
@pytest.mark.whole_process
def test_both_sides_and_one_key_outgrow_the_budget(file, tmp_path):
    rows = "".join(f"{n if n % 2 else 0},{n:0150}\n" for n in range(800_000))
    file("k,v\n" + rows, "right.csv")
    file("k,w\n" + rows.replace("\n0,", "\n-1,"), "left.csv")
    code = """
job = mr.Job(reduce={"n": mr.count(), "v": mr.max(mr.field("v")), "w": mr.max(mr.field("w"))})
[(n, *_)] = job.run(mr.join("left.csv", "right.csv", "k"), memory="32MB")
assert n == 800_000
"""
    assert peak_growth(code, tmp_path) < 48


@both_ways
def test_a_record_keeps_its_file_through_a_join(tmp_path, memory):
    def mapper(record):
        yield mr.current_file(), 1

    a, b, right = (str(tmp_path / f"{name}.csv") for name in "abr")
    for name, rows in (("a", "x,1\nq,2\n"), ("b", "x,3\n"), ("r", "x,4\n" + PADDING)):
        (tmp_path / f"{name}.csv").write_text("k,v\n" + rows)
    full, job = mr.join([a, b], right, "k", "full"), mr.Job(map=mapper, reduce=mr.sum())
    assert job.run(full, memory=memory).to_dict() == {a: 2, b: 1, "<join>": 100}
    native = mr.Job(key=mr.filename(), reduce=mr.count())
    assert native.run(full, memory=memory).to_dict() == {a: 2, b: 1, None: 100}
    known = F("k").isin(mr.Job(select=F("k")).run(right))
    filtered = mr.Job(where=known, map=mapper, reduce=mr.sum())
    assert filtered.run([a, b], memory=memory).to_dict() == {a: 1, b: 1}


@both_ways
def test_an_empty_csv_file_adds_no_column_and_lacks_no_field(tmp_path, memory):
    rows, empty = tmp_path / "rows.csv", tmp_path / "empty.csv"
    rows.write_text("k,a\n1,x\n")
    empty.touch()
    for join in (mr.join(rows, empty, "k", "left"), mr.join(empty, rows, "k", "full")):
        whole = mr.Job().run(join, memory=memory)
        assert (whole.columns, list(whole)) == (["k", "a"], [("1", "x")])
        assert list(mr.Job(select=[F("a"), F("b")]).run(join, memory=memory)) == [("x", None)]
