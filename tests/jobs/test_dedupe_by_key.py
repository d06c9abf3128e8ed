"""One whole record for each key."""

import gzip
import json
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmr as mr
from tests.support import quietly, setups

F = mr.field
USERS = 'id,name,seen\r\n2, Bo ,9\r\n1,"Ann\nLee",\r\n2,"Bob",10\r\n'
keeps = st.sampled_from(["first", "last"])
records = st.lists(
    st.tuples(
        st.sampled_from(["a", "b", "", "é", "a key of more than sixteen bytes"]),
        st.none() | st.integers(-2, 11) | st.sampled_from([2.5, 2**53, 2**53 + 1]),
        st.sampled_from(["", "x", "\x01" * 300]),
    ),
    max_size=40,
)


def reference(keys, ranks, keep, keep_order):
    """The numbers of the records that stay."""
    groups = {}
    for number, key in enumerate(keys):
        groups.setdefault(key, []).append(number)
    choose = min if keep == "first" else max
    kept = {
        key: choose([n for n in numbers if ranks[n] is not None], key=lambda n: (ranks[n], n))
        if any(ranks[n] is not None for n in numbers)
        else choose(numbers)
        for key, numbers in groups.items()
    }
    return [kept[key] for key in (kept if keep_order else sorted(kept))]


@given(setups, records, keeps, st.booleans(), st.booleans(), st.booleans())
def test_against_python(setup, records, keep, has_by, keep_order, is_json):
    if is_json:
        header, format = "", mr.jsonl()
        lines = [json.dumps({"k": k, "v": v, "i": [i, x]}) for i, (k, v, x) in enumerate(records)]
    else:
        header, format = "i,k,v\n", mr.csv()
        lines = [f'"{i}{x}",{k},{"NA" if v is None else v}' for i, (k, v, x) in enumerate(records)]
    ranks = [rank if has_by else None for _, rank, _ in records]
    kept = reference([key for key, _, _ in records], ranks, keep, keep_order)
    content = (header + "".join(line + "\n" for line in lines)).encode()
    options = {"keep": keep, "by": "v" if has_by else None, "keep_order": keep_order}
    found = setup.output(mr.dedupe, content, key="k", format=format, **options)
    assert found.decode() == header + "".join(lines[number] + "\n" for number in kept)


@pytest.mark.parametrize("memory", [None, "256KB"])
@pytest.mark.parametrize(("keep", "by"), [("first", None), ("last", None), ("first", "v")])
def test_more_keys_than_the_budget_holds(memory, keep, by):
    keys, ranks = [n * 7919 % 9001 for n in range(30_000)], [n * 31 % 7 for n in range(30_000)]
    table = pa.table({"k": keys, "v": ranks, "n": range(30_000)})
    result = mr.dedupe(table, key="k", keep=keep, by=by, keep_order=True, memory=memory, workers=2)
    expected = reference(keys, ranks if by else [None] * len(keys), keep, keep_order=True)
    assert result.to_numpy()["n"].tolist() == expected


@pytest.mark.parametrize("workers", [2, 7])
def test_a_worker_that_is_ahead_does_not_hide_an_earlier_record(file, workers):
    """The second split starts with the keys that end the first."""
    numbers = [*range(30_000), *reversed(range(30_000))]
    lines = [f"{'k' * (n % 20)}{n} {place:05}" for place, n in enumerate(numbers)]
    path = file("".join(line + "\n" for line in lines))
    options = {"workers": workers, "split_size": path.stat().st_size // workers}
    found = mr.dedupe(path, key=0, keep_order=True, format=mr.fields(), **options)
    assert [line for (line,) in found] == lines[:30_000]


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz"])
@pytest.mark.parametrize(("distinct", "fits"), [(3000, True), (50_000, False)])
def test_first_records_in_order_need_no_shuffle_if_the_keys_fit(file, name, distinct, fits):
    keys = [n * 7919 % distinct for n in range(60_000)]
    rows = [f"{'名' * 9 * (key % 16 == 0)}{key},{n % 7}\r\n" for n, key in enumerate(keys)]
    rows[50] = rows[50].replace(",", ',"' + "a,b\n" * 2000).replace("\r", '"\r')
    path = file("".join(["k,v\r\n", *rows, "1,2,3\r\n"]).encode("gbk"), "in.csv")
    options = {"memory": "1MB", "split_size": 5000, "encoding": "gbk", "on_error": "skip"}
    with quietly():
        result = mr.dedupe(path, path.with_name(name), key="k", keep_order=True, **options)
    written = path.with_name(name).read_bytes()
    written = gzip.decompress(written) if name.endswith(".gz") else written
    assert written.decode("gbk") == "".join(["k,v\r\n", *rows[:distinct]])
    assert (result.counters["bytes_shuffled"] == 0) is fits
    counts = [result.counters[n] for n in ("groups", "rows", "records_used", "records_skipped")]
    assert counts == [distinct, distinct, 60_000, 1]
    assert len(list(result)) == distinct


def test_only_the_last_extension_makes_a_file_a_table(file):
    text = b"name\nb\n\nb\n"
    assert list(mr.dedupe(file(text, "in.csv.txt"))) == [("",), ("b",), ("name",)]
    assert list(mr.dedupe(file(gzip.compress(text), "in.CSV.gz"))) == [("b",)]


def test_first_and_last_take_by_beside_other_aggregates():
    name, age = F(1), F(2).integer()
    reduce = {"young": mr.first(name, by=age), "old": mr.last(name, by=age), "n": mr.count()}
    job = mr.Job(format=mr.fields(), key=F(0), reduce=reduce)
    lines = ["a ann NA", "a bo 9", "a cy 10", "a di 9", "b ed NA"]
    assert list(job.run(iter(lines))) == [("a", "bo", "cy", 4), ("b", "ed", "ed", 1)]


def test_the_names_give_the_format_and_records_stay_as_they_were_read(file, tmp_path):
    paths = [file(USERS, "a.csv"), file("seen,id,name\n3,3,Cy\n1,1,Al\n", "b.csv")]
    result = mr.dedupe(paths, out := tmp_path / "out.csv", key="id", keep_order=True)
    assert out.read_bytes() == b'id,name,seen\r\n2, Bo ,9\r\n1,"Ann\nLee",\r\n3,Cy,3\r\n'
    assert (result.columns, next(iter(result))) == (["id", "name", "seen"], ("2", "Bo", "9"))
    mr.dedupe(file("k\tv\na\t1\na\t2\n", "a.tsv"), out := tmp_path / "o.tsv", key="k", keep="last")
    assert out.read_text() == "k\tv\na\t2\n"
    lines = ['{"k": 7,  "n": 1}', '{"k": "7"}', '{"n": 3}', '{"k": null}']
    mr.dedupe(file("\n".join(lines), "a.jsonl"), out := tmp_path / "out.jsonl", key="k")
    assert out.read_text().splitlines() == [lines[2], lines[0]]


def test_typed_rows_keep_their_columns_and_types(tmp_path):
    days = [date(2020, 1, 2), None, date(2020, 1, 1)]
    table = pa.table({"id": pa.array([1, 2, 1], pa.int8()), "day": days, "note": ["a", None, "c"]})
    pq.write_table(table, parquet := tmp_path / "a.parquet")
    stored = mr.Job().run(table, sheet := tmp_path / "a.xlsx")
    for source in (table, parquet, stored, sheet):
        assert list(mr.dedupe(source, key="id", by="day")) == [(1, days[2], "c"), (2, None, None)]
    mr.dedupe(parquet, out := tmp_path / "out.parquet", key=0, keep="last")
    assert pq.read_table(out) == table.take([2, 1])


def test_keys_and_ranks_of_several_terms_and_of_expressions(file):
    assert list(mr.dedupe(iter(["b", "A", "a"]), key=mr.record().lower())) == [("A",), ("b",)]
    path = file("a,b,x,y\nk,1,1,9\nK,1,1,10\nk,1,,11\nk,2,,\n", "a.csv")
    found = mr.dedupe(path, key=[F("a").lower(), 1], by=["x", F("y").integer()], keep="last")
    assert list(found) == [("K", "1", "1", "10"), ("k", "2", "", "")]


@pytest.mark.parametrize(
    ("low", "high"),
    [
        ("9", "10"),
        ("-1e3", "-2.5"),
        ("9007199254740992", "9007199254740993"),
        ("2020/9/30", "2020/10/1"),
        ("28 Nov 2017", "2017-12-01 08:00"),
        ("2020-01-01T09:00+08:00", "2020-01-01T02:00Z"),
    ],
)
def test_a_bare_field_is_ranked_by_value(low, high):
    def kept(keep):
        lines = iter(f"k|{text}" for text in ("", high, low, "NA"))
        return list(mr.dedupe(lines, key=0, by=1, keep=keep, format=mr.fields("|")))

    assert (kept("first"), kept("last")) == ([(f"k|{low}",)], [(f"k|{high}",)])


def test_what_has_no_plain_value_is_an_error_that_names_the_conversion():
    def kept(by, *texts):
        lines = iter(f"k|{text}" for text in texts)
        return list(mr.dedupe(lines, key=0, by=by, format=mr.fields("|")))

    for text in ("01/02/2024", "1,234", "beta"):
        with pytest.raises(mr.RecordError, match=r"line 2: .* by=field\(1\).number.* \.time"):
            kept(1, "", text)
    with pytest.raises(mr.ResultError, match="both numbers and times"):
        kept(1, "20171201", "2017-11-28")
    assert kept(F(1).date(), "20171201", "2017-11-28") == [("k|2017-11-28",)]
    assert kept(F(1).text(), "9", "10") == [("k|10",)]


def test_a_key_by_index_asks_about_a_header_only_if_the_rows_do_not_tell(file):
    assert list(mr.dedupe(file("k,n\na,1\na,2\n", "a.csv"), key=0)) == [("a", "1")]
    assert list(mr.dedupe(file("a,1\na,2\n", "a.csv"), key=0)) == [("a", "1")]
    with pytest.raises(mr.JobError, match="header=True"):
        mr.dedupe(file("a,x\na,y\n", "a.csv"), key=0)


def test_mistakes(file):
    path = file("name,id\nLee, Ann,1\n", "a.csv")
    with pytest.raises(mr.RecordError, match="line 2"):
        mr.dedupe(path, key="id", format=mr.csv(","))
    for options, message in (
        ({"key": "id", "keep": "newest"}, "keep= takes 'first' or 'last'"),
        ({"by": "id"}, "needs key="),
        ({"key": "no"}, "no column 'no'"),
        ({"key": 1.5}, "its index or its name"),
    ):
        with pytest.raises(mr.JobError, match=message):
            mr.dedupe(path, **options)


@pytest.mark.parametrize("memory", [None, "64KB"])
def test_the_rows_of_a_join(file, memory):
    orders = file("who,cost\n" + "".join(f"c{n % 700},{n}\n" for n in range(2100)), "orders.csv")
    people = file("who,city\n" + "".join(f"c{n},t{n % 2}\n" for n in range(700)), "people.csv")
    options = {"keep": "last", "by": "cost", "memory": memory}
    dearest = mr.dedupe(mr.join(orders, people, on="who"), key="city", **options)
    assert dearest.columns == ["who", "cost", "city"]
    assert list(dearest) == [("c698", "2098", "t0"), ("c699", "2099", "t1")]
    known = mr.dedupe(mr.join(orders, people, on="who", how="semi"), key="who", **options)
    assert sorted(known) == sorted((f"c{n}", str(1400 + n)) for n in range(700))
