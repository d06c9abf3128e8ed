"""Columns of lists, in Arrow's tables and in Parquet."""

import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from tests.support import quietly

ID, ITEMS = mr.field("id"), mr.field("items")
OSLO = ZoneInfo("Europe/Oslo")
TIMES = st.datetimes(datetime(1980, 1, 1), datetime(2030, 1, 1))
TEXTS = st.text("a é\0\1中", max_size=20)
VALUES = {
    pa.string(): TEXTS,
    pa.large_string(): TEXTS,
    pa.binary(): st.binary(max_size=4),
    pa.int8(): st.integers(-128, 127),
    pa.int64(): st.integers(-(2**63), 2**63 - 1),
    pa.float32(): st.floats(allow_nan=False, width=32),
    pa.bool_(): st.booleans(),
    pa.date32(): st.dates(),
    pa.timestamp("us"): TIMES,
    pa.timestamp("us", "Europe/Oslo"): TIMES.map(lambda t: t.replace(tzinfo=UTC).astimezone(OSLO)),
    pa.list_(pa.string()): st.lists(st.none() | TEXTS, max_size=3),
}
LAYOUTS = [pa.list_, pa.large_list, lambda item: pa.list_(item, 2)]


@st.composite
def tables(draw):
    """Sliced, and sometimes over a batch long."""
    item = draw(st.sampled_from(list(VALUES)))
    type = draw(st.sampled_from(LAYOUTS))(item)
    least, most = (2, 2) if pa.types.is_fixed_size_list(type) else (0, 4)
    lists = st.lists(st.none() | VALUES[item], min_size=least, max_size=most)
    rows = draw(st.lists(st.none() | lists, min_size=2, max_size=6))
    rows *= draw(st.sampled_from([1, 400]))
    return pa.table({"id": range(len(rows)), "items": pa.array(rows, type)}).slice(1)


def parquet(table, **options):
    pq.write_table(table, file := io.BytesIO(), **options)
    return io.BytesIO(file.getvalue())


def with_clocks(value):
    """Times that are equal may differ in their clocks."""
    if isinstance(value, list | tuple):
        return [with_clocks(part) for part in value]
    return value.isoformat() if isinstance(value, datetime) else value


@settings(max_examples=settings.default.max_examples // 2)
@given(tables(), st.booleans(), st.sampled_from([1, 3]), st.sampled_from([None, 2000]))
def test_lists_give_pieces_and_are_carried_unchanged(table, is_parquet, workers, split_size):
    # pyarrow cannot read its own missing lists of a fixed size from Parquet.
    is_fixed = pa.types.is_fixed_size_list(table["items"].type)
    is_parquet &= not (is_fixed and table["items"].null_count)

    def run(select):
        job = mr.Job(format=mr.parquet() if is_parquet else None, select=select)
        source = parquet(table, row_group_size=500) if is_parquet else table
        return job.run(source, workers=workers, split_size=split_size)

    rows = list(zip(*table.to_pydict().values()))
    exploded = [(n, item, len(items), items[-1]) for n, items in rows for item in items or ()]
    assert with_clocks(list(run([ID, ITEMS.explode(), ITEMS.len(), ITEMS[-1]]))) == with_clocks(
        exploded
    )
    carried = run([ID, ITEMS])
    assert with_clocks(list(carried)) == with_clocks(rows)
    assert pa.table(carried).equals(table)


def test_lists_go_to_every_output(tmp_path):
    table = pa.table(
        {
            "nested": [[[1], None, []], None],
            "fixed": pa.array([[0.5, None], [1.0, 2.0]], pa.list_(pa.float32(), 2)),
            "nulls": [[None], []],
        }
    )
    for name in ("out.tsv", "out.jsonl", "out.parquet"):
        mr.Job().run(table, tmp_path / name)
    assert (tmp_path / "out.tsv").read_text() == "[[1],null,[]]\t[0.5,null]\t[null]\n\t[1,2]\t[]\n"
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [*map(json.loads, lines)] == table.to_pylist()
    assert pq.read_table(tmp_path / "out.parquet").equals(table)
    assert list(mr.dedupe(pa.concat_tables([table, table]))) == [
        (None, [1.0, 2.0], []),
        ([[1], None, []], [0.5, None], [None]),
    ]
    assert list(mr.Job(map=lambda row: [(0, row["nested"])]).run(table[:1])) == [
        (0, [[1], None, []])
    ]


def test_lists_of_other_libraries():
    frame = pl.DataFrame({"items": [["a long text, which is not inline", "b"], None, ["b"]]})
    job = mr.Job(key=ITEMS.explode(), reduce=mr.count())
    for table in (frame, frame.to_pandas(), frame.cast({"items": pl.List(pl.Categorical)})):
        assert job.run(table).to_dict() == {"a long text, which is not inline": 1, "b": 2}
    assert mr.Job(select=ITEMS).run(frame).to_polars().equals(frame)


def test_row_groups_may_have_dictionaries_of_their_own(tmp_path):
    rows = [[f"w{n // 100}", "x"] for n in range(1000)]
    pq.write_table(pa.table({"a.b": rows, "a": rows[::-1]}), tmp_path / "t.parquet", 100)
    select = [mr.field("a.b")[0], mr.field("a").ngrams(2)]
    expected = [(row[0], [" ".join(other)]) for row, other in zip(rows, rows[::-1])]
    assert list(mr.Job(select=select).run(tmp_path / "t.parquet")) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([[1], []], [[2.5, None]], [1.0, 2.5, None]),
        ([[], []], [["a"]], ["a"]),
        ([None], [[1]], [1]),
        (
            [[date(2020, 1, 2)]],
            [[datetime(2021, 1, 1, 5)]],
            [datetime(2020, 1, 2), datetime(2021, 1, 1, 5)],
        ),
        ([[Decimal("1.5")]], [[2]], [1.5, 2.0]),
    ],
)
def test_files_may_differ_in_their_items(tmp_path, first, second, expected):
    for name, rows in enumerate([first, second]):
        pq.write_table(pa.table({"items": rows}), tmp_path / f"{name}.parquet")
    found = mr.Job(select=ITEMS.explode()).run(tmp_path / "*.parquet")
    assert [item for (item,) in found] == expected


def test_files_whose_items_clash_are_refused(tmp_path):
    for name, rows in enumerate([[[1]], [["a"]]]):
        pq.write_table(pa.table({"items": rows}), tmp_path / f"{name}.parquet")
    with pytest.raises(mr.InputError, match=r"'items' is an integer in .* and text in"):
        mr.Job(select=ITEMS.len()).run(tmp_path / "*.parquet")


def test_nan_is_missing_unless_it_is_carried():
    table = pa.table({"items": [[1.0, float("nan")]]})
    assert list(mr.Job(select=ITEMS.explode()).run(table)) == [(1.0,), (None,)]
    assert str(list(mr.Job(select=ITEMS).run(table))) == "[([1.0, nan],)]"
    mr.Job(select=ITEMS).run(table, out := io.BytesIO(), output_format="jsonl")
    assert out.getvalue() == b'{"items":[1,null]}\n'


def test_an_item_that_is_not_utf8_makes_its_record_bad():
    items = pa.array([[b"a"], [b"b", b"\xc3", b"\xa9"]]).view(pa.list_(pa.string()))
    with quietly():
        found = mr.Job(select=ITEMS.explode()).run(pa.table({"items": items}), on_error="skip")
    assert list(found) == [("a",)]


@pytest.mark.parametrize(
    ("items", "name"),
    [
        (pa.array([[{"a": 1}]]), "list of struct"),
        (pa.array([[1]], pa.list_view(pa.int8())), "list view"),
        (pa.DictionaryArray.from_arrays([0], [[1]]), "dictionary of lists"),
    ],
)
def test_other_lists_are_refused_by_name(items, name):
    with pytest.raises(mr.JobError, match=f"'items' is of the type {name}"):
        mr.Job(select=ITEMS.explode()).run(pa.table({"items": items}))
