"""`when`, `fill_missing`, `value`, `errors="missing"` and the branches of `&` and `|`."""

import json
import pickle
from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmr as mr
from tests.support import on_linux, peak_growth, quietly, setups

A, B = mr.field(0), mr.field(1)


def values(expression, *lines, format=mr.fields("|"), **options):  # noqa: B008
    return [
        value for [value] in mr.Job(format=format, select=expression).run(iter(lines), **options)
    ]


def choices():
    """Pairs of an expression and its meaning in Python, which raises where a record is bad."""
    leaves = st.sampled_from(
        [
            (mr.value(4), lambda row: 4),
            (A.integer(), lambda row: int(row[0])),
            (B.integer(), lambda row: int(row[1])),
            (
                B.integer(errors="missing").fill_missing(A.integer()),
                lambda row: int(row[row[1] != "x"]),
            ),
            (mr.field(2).integer(), lambda row: int(row[2])),  # which no record has
        ]
    )

    def chosen(test, then, otherwise):
        expression = mr.when(test[0], then[0], otherwise[0])
        return expression, lambda row: (then if test[1](row) else otherwise)[1](row)

    def joined(inner):
        tests = st.just((A == "x", lambda row: row[0] == "x")) | inner.map(
            lambda one: (one[0] > 3, lambda row: one[1](row) > 3)
        )
        sums = st.builds(
            lambda a, b: (a[0] + b[0], lambda row: a[1](row) + b[1](row)), inner, inner
        )
        return st.builds(chosen, tests, inner, inner) | sums

    return st.recursive(leaves, joined, max_leaves=10)


def conditions():
    """The same for `&`, `|` and `~`, whose right side is a branch."""
    leaves = st.sampled_from(
        [
            (A == "x", lambda row: row[0] == "x"),
            (B.lower() == "x", lambda row: row[1].lower() == "x"),
            (A.integer() > 3, lambda row: int(row[0]) > 3),
            (B.integer() * 2**62 > 0, lambda row: range(2)[int(row[1])] > 0),
        ]
    )

    def joined(inner):
        pairs = st.tuples(inner, inner)
        return (
            pairs.map(lambda p: (p[0][0] | p[1][0], lambda row: p[0][1](row) or p[1][1](row)))
            | pairs.map(lambda p: (p[0][0] & p[1][0], lambda row: p[0][1](row) and p[1][1](row)))
            | inner.map(lambda one: (~one[0], lambda row: not one[1](row)))
        )

    return st.recursive(leaves, joined, max_leaves=6)


@pytest.mark.parametrize("branching", [choices(), conditions()], ids=["when", "logic"])
@given(setup=setups, data=st.data())
def test_a_branch_rejects_only_the_records_that_take_it(branching, setup, data):
    expression, meaning = data.draw(branching)
    rows, expected = [(a, b) for a in "x15" for b in "x017"] * (1 if setup.split_size else 100), []
    for row in rows:
        with suppress(ValueError, IndexError):
            expected.append((meaning(row),))
    job, content = mr.Job(format=mr.fields(), select=expression), "\n".join(map(" ".join, rows))
    with quietly():
        assert list(setup.run(job.run, content.encode(), on_error="skip")) == expected


def test_text_that_no_branch_reads_need_not_be_utf8():
    for branch in (B, B.upper(), B.replace("", "-"), B.rstrip("é"), B[1:], B.isalpha().text()):
        job = mr.Job(format=mr.fields(), select=mr.when(A == "a", "-", branch))
        assert list(job.run([b"a \xff\xff\xf7\n"])) == [("-",)]


def test_a_chain_may_be_longer_than_the_stack():
    n, label = mr.record().integer(), mr.value(None)
    for limit in range(1500, 0, -1):
        label = mr.when(n < limit, f"under {limit}", label)
    job = pickle.loads(pickle.dumps(mr.Job(select=label)))
    assert list(job.run(iter(["0", "1499", "1500"]))) == [("under 1",), ("under 1500",), (None,)]


def test_what_both_branches_need_is_planned_once():
    """Planned for each branch, this would have 2**200 steps."""
    n, total, filled = A.integer(), B.integer(), B.integer()
    for step in range(200):
        total = mr.when(n > step, mr.when(n > 2 * step, total + 2, total + 1), total)
        filled = filled.fill_missing(n // step)
    assert values(total, "10|5", "0|5") == [20, 5]
    assert values(filled, "10|NA", "NA|NA") == [10, None]


def test_branches_take_one_type(tmp_path):
    assert repr(values(mr.when(A == "a", 1, 2.5), "a", "b")) == "[1.0, 2.5]"
    assert values(mr.when(A == "a", B, "é"), "a|x", "b|y", encoding="bytes") == [b"x", "é".encode()]
    assert values(mr.when(A == "a", mr.when(B == "b", None), 3), "a|b", "b|b") == [None, 3]
    assert values(mr.when(A == "a", A.chars()), "a", "b") == [["a"], None]
    assert values(mr.when(A == "a", B.split(","), A.chars()), "a|x,y", "bc|z") == [
        ["x", "y"],
        ["b", "c"],
    ]
    job = mr.Job(format=mr.fields("|"), select=A.number("kg").fill_missing(0))
    job.run(iter(["2 kg", "NA"]), tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text() == "2kg\n0kg\n"


@given(setups)
def test_a_missing_choice_is_a_key_apart_from_empty_text(setup):
    job = mr.Job(format=mr.fields("|"), key=mr.when(A == "a", B), reduce=mr.count())
    assert setup.run(job.run, b"a|\nb|x\na|x\nc|\n").to_dict() == {None: 2, "": 1, "x": 1}


def test_json_values_keep_their_types(tmp_path):
    a, b = mr.field("a"), mr.field("b")
    select = {
        "either": a.fill_missing(b),
        "zero": a.fill_missing(0),
        "word": mr.when(a.is_missing(), "7", a),
        "text": b.text(),
        "count": a.integer(errors="missing").fill_missing(-1),
    }
    records = [{"a": 7, "b": "x"}, {"b": [1]}, {"a": {"c": 1}, "b": True}]
    mr.Job(format=mr.jsonl(), select=select).run(map(json.dumps, records), tmp_path / "out.jsonl")
    assert [
        [*json.loads(line).values()] for line in (tmp_path / "out.jsonl").read_text().splitlines()
    ] == [
        [7, 7, 7, "x", 7],
        [[1], 0, "7", "[1]", -1],
        [{"c": 1}, {"c": 1}, {"c": 1}, "true", -1],
    ]


def test_what_does_not_convert_may_be_missing():
    select = [
        getattr(A, name)(errors="missing") for name in ("integer", "number", "date", "iso_date")
    ]
    result = mr.Job(format=mr.fields("|"), select=select).run([b"1.5\n2020/1/2\n\xff\n"])
    assert list(result) == [
        (None, 1.5, None, None),
        (None, None, date(2020, 1, 2), "2020-01-02"),
        (None, None, None, None),
    ]
    assert result.counters["records_skipped"] == 0


def test_a_job_may_read_no_field(file):
    table = file("name,age\nann,3\nbob,4\n", "people.csv")
    job = mr.Job(format=mr.csv(header=True), key=mr.value("all"), reduce=mr.sum(mr.value(2)))
    assert list(job.run(table)) == [("all", 4)]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mr.when(A, 1, 2), "takes a condition first"),
        (lambda: mr.when(A == "a", B, 0), "cannot be text or else an integer"),
        (lambda: A.fill_missing(0), "cannot be text or else an integer"),
        (lambda: mr.when(A == "a", True, 0), "cannot be a condition or else an integer"),
        (lambda: mr.value([1]), "a constant"),
        (lambda: A == None, "is_missing"),  # noqa: E711
        (lambda: A.number() < float("nan"), "is_missing"),
        (lambda: A.integer(errors="coerce"), "errors= takes 'raise' or 'missing'"),
    ],
)
def test_a_mistake_is_reported_before_any_data_is_read(make, message):
    with pytest.raises(mr.JobError, match=message):
        mr.Job(format=mr.fields("|"), select=make())


@pytest.mark.whole_process
@on_linux
def test_a_long_chain_takes_fewer_workers_to_hold_the_budget(tmp_path):
    (tmp_path / "in").write_text("7\n" * 2000)
    code = """
label = mr.value(0)
for n in range(200):
    label = mr.when(mr.record().integer() == n, n, label)
mr.Job(key=label).run("in", workers=16, memory="32MB", split_size=100)"""
    assert peak_growth(code, tmp_path) < 80
