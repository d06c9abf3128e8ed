"""Expressions, against plain Python."""

import sys
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmr as mr

A, B, N = mr.field(0), mr.field(1), mr.field(2)
PIPES = mr.fields("|")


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


def test_a_missing_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(mr.MissingExtraError, match=r"fastmr\[arrow\]"):
        mr.Job().run(iter(["a"]), tmp_path / "out.parquet")


def test_lookups():
    prices = mr.Job(format=PIPES, select=[A, B.number()]).run(iter(["tea|1.5", "jam|NA"]))
    assert values(A.lookup(prices) * 2, "tea", "jam", "ink") == [3.0, None, None]
    assert values(A.integer().lookup({1: "one", 2.5: "?"}), "1", "2", "NA") == ["one", None, None]
    assert values(A.date().lookup({date(2020, 1, 1): True}), "20200101", "20200102") == [True, None]


def test_a_condition_guards_the_conversions_after_it():
    job = mr.Job(format=PIPES, where=(A == "n") & (B.integer() > 1), reduce=mr.sum(B.integer()))
    assert list(job.run(iter(["n|2", "word|two", "n|1"]))) == [(2,)]


def test_slices_and_pieces_take_any_integer():
    assert values(A[-(10**30) : 10**30], "ab") == ["ab"]
    assert values(A.split()[10**30], "ab") == [None]


def test_a_group_that_takes_no_part_in_a_match_is_missing():
    assert values(mr.record().extract("(a*c)?b"), "b", "cb", "x") == [None, "c", None]
    assert values(mr.record().extract("(a*)b"), "b", "x") == ["", None]


def test_a_separator_cannot_cut_a_character():
    job = mr.Job(select=mr.record().split(b"\xa9")[0])
    with pytest.raises(mr.JobError, match="encoding='bytes'"):
        job.run(iter(["café"]))
    assert list(job.run(iter(["café"]), encoding="bytes")) == [(b"caf\xc3",)]


def test_the_two_zeros_are_two_constants():
    x = mr.record().number()
    assert repr(list(mr.Job(select=[x * 0.0, x * -0.0]).run(iter(["1"])))) == "[(0.0, -0.0)]"


def test_text_outside_a_branch_need_not_be_utf8():
    job = mr.Job(
        format=mr.fields(),
        where=(mr.field(0) == "a") | (mr.field(1).upper() == "É"),
        select=mr.field(0),
    )
    assert list(job.run([b"a \xff\xff\xff\xff\n", "b é\n".encode(), b"c d\n"])) == [("a",), ("b",)]
