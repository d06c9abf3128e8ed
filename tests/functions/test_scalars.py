"""What the meanings leave out: bytes, names, units, and the wording of errors."""

import math
from datetime import datetime, timedelta
from operator import methodcaller

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmr as mr
from tests.support import made_of, quietly

A, B = mr.field(0), mr.field(1)
PIPES = mr.fields("|")
some_bytes = made_of(b"a", b"a", b"7", b" ", b"\x1c", b"\xc3", b"\xa9", b"\xff", most=12)


@given(st.lists(some_bytes, min_size=1), some_bytes.map(lambda part: part[:2]))
def test_under_the_encoding_bytes_functions_do_as_those_of_bytes(texts, part):
    calls = [methodcaller(name) for name in ("isdigit", "isalpha", "lstrip", "rstrip", "upper")]
    calls += [methodcaller(name, part) for name in ("find", "strip", "startswith", "endswith")]
    calls += [methodcaller("replace", part, b"\xa9-"), lambda text: text[1:] + part]
    job = mr.Job(format=PIPES, select=[call(B) for call in calls])
    result = job.run([b"".join(b"x|%s\n" % text for text in texts)], encoding="bytes")
    assert list(result) == [tuple(call(text) for call in calls) for text in texts]


def test_a_text_beside_bytes_is_its_utf8():
    job = mr.Job(select=[mr.record().strip(b"\xa9"), mr.record().find(b"x")])
    assert list(job.run(iter(["éxé"]))) == [(b"\xc3\xa9x\xc3", 2)]


def test_a_search_of_a_long_text_is_linear():
    text, needle = "a" * 3_000_000, "a" * 500_000 + "b" + "a" * 500_000
    job = mr.Job(select=[mr.record().find(needle), mr.record().replace("aa", "b").len()])
    assert list(job.run(iter([text]))) == [(-1, 1_500_000)]


def test_a_text_that_doubles_is_planned_once_and_bounded():
    text = B
    for _ in range(100):
        text += text
    assert list(mr.Job(format=PIPES, select=text).run(iter(["x|"]))) == [("",)]
    with pytest.raises(mr.RecordError, match="longer than 1 GiB"):
        mr.Job(select=mr.record().replace("a", "b" * 40_000)).run(iter(["a" * 40_000]))


@given(st.lists(st.integers(-(10**17), 10**17), min_size=1), st.integers(-6, 18))
def test_rounding_goes_by_the_exact_value(wholes, digits):
    ties = [float(f"{whole}5e{-digits - 1}") for whole in wholes]
    numbers = np.array([math.nextafter(x, to) for x in ties for to in (-math.inf, x, math.inf)])
    found = mr.Job(select=round(mr.field("x"), digits)).run({"x": numbers})
    assert repr(list(found)) == repr([(round(x, digits),) for x in numbers.tolist()])


def test_every_second_of_a_day_floors():
    start, steps = np.datetime64("2020-01-01", "s"), [1, 3, 45, 675, 900, 43_200]
    select = [mr.field("t").floor(timedelta(seconds=s)) - datetime(2020, 1, 1) for s in steps]
    result = mr.Job(select=select).run({"t": start + np.arange(86_400)})
    assert list(result) == [tuple(n - n % step for step in steps) for n in range(86_400)]


def test_every_day_of_the_calendar_has_a_next_one():
    days = np.arange("0001-01-01", "9999-12-31", dtype="datetime64[D]")
    days = np.concatenate([days[::97], days[-146_097:]])  # the last of its cycles, in full
    select = {"next": mr.field("d") + timedelta(1), "weekday": mr.field("d").weekday()}
    found = mr.Job(select=select).run({"d": days}).to_numpy()
    assert (found["next"] == days + 1).all()
    assert (found["weekday"] == (days.astype(int) + 3) % 7).all()


def test_a_character_that_two_rows_of_a_table_share_is_not_utf8():
    buffers = [None, pa.py_buffer(np.array([0, 1, 2, 4], "i4")), pa.py_buffer("éé".encode())]
    table = pa.table({"text": pa.Array.from_buffers(pa.string(), 3, buffers)})
    with quietly():
        found = mr.Job(select=mr.field("text").upper()).run(table, on_error="skip")
    assert list(found) == [("É",)]


def test_a_duration_is_compared_with_a_timedelta():
    is_slow = B.time() - A.time() > timedelta(minutes=5)
    lines = [f"2020-01-01 10:00|2020-01-01 10:0{minute}" for minute in (5, 6)]
    assert list(mr.Job(format=PIPES, select=is_slow).run(iter(lines))) == [(False,), (True,)]


def test_a_column_keeps_its_name_and_its_unit(tmp_path):
    name, weight = mr.field("name"), mr.field("weight").number("kg")
    select = [name.replace("a", "A")[:2], round(abs(weight), 1), -weight]
    mr.Job(format=mr.csv(), select=select).run(
        iter(["name,weight", "ann,-2.26kg"]), tmp_path / "o.csv"
    )
    assert (tmp_path / "o.csv").read_text().split() == ["name,weight,value_2", "An,2.3kg,2.26"]


@pytest.mark.parametrize(
    ("expression", "line", "message"),
    [
        (A.integer() ** B.integer(), "2|-1", r"no integer of 64 bits.*\.number\(\)"),
        (A.number().exp(), "710", r"exp\(\) is too large for a number"),
        (round(A.number()), "1e19", r"round\(\) is too large for an integer"),
        (-A.integer(), str(-(2**63)), "of - is too large for an integer"),
        (A.date() + timedelta(1), "9999-12-31", "a timedelta takes a date outside the years"),
        (A.time().floor(timedelta(1000)), "0001-01-01", r"floor\(\) takes a time outside"),
    ],
)
def test_a_result_that_does_not_fit_is_a_bad_record(expression, line, message):
    with pytest.raises(mr.RecordError, match=message):
        mr.Job(format=PIPES, select=expression).run(iter([line]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: A + B.integer(), r"is an integer, not text: convert it with \.text\(\)"),
        (lambda: A * 2, r"\.integer\(\) or \.number\(\)"),
        (lambda: A.replace("a", 1), "1 is an integer, not text"),
        (lambda: A.replace("a", "b", "c"), "count="),
        (lambda: A.integer().endswith("0"), "is for text"),
        (lambda: A[:B], r"field\(1\) is text, not an integer"),
        (lambda: abs(A), r"field\(0\) is text, not a number"),
        (lambda: A.sqrt(), r"\.number\(\)"),
        (lambda: round(A.number(), 1.5), "count of digits"),
        (lambda: A + timedelta(1), r"\.date\(\) or \.time\(\)"),
        (lambda: A.date() + 1, "takes . and - a timedelta"),
        (lambda: timedelta(1) - A.date(), "takes . and - a timedelta"),
        (lambda: A.time().floor(15), "timedelta above zero"),
        (lambda: A.time().floor(timedelta()), "timedelta above zero"),
        (lambda: A.weekday(), r"\.date\(\) or \.time\(\)"),
        (lambda: A.time().strftime("%Q"), "has %Q; strftime.. knows %Y"),
        (lambda: A.time().strftime("100%"), "has %;"),
    ],
)
def test_a_mistake_is_reported_before_any_data_is_read(make, message):
    with pytest.raises(mr.JobError, match=message):
        mr.Job(format=PIPES, select=make())


def test_two_json_numbers_are_not_joined_as_text():
    def run(expression, *lines):
        return list(mr.Job(format=mr.jsonl(), select=expression).run(iter(lines)))

    a, b = mr.field("a"), mr.field("b")
    assert run(a + b, '{"a": "x", "b": 2}', '{"a": null, "b": 2}') == [("x2",), (None,)]
    assert run(a.text() + b, '{"a": 1, "b": 2}') == [("12",)]
    with pytest.raises(mr.RecordError, match=r"\.number\(\)"):
        run(a + b, '{"a": 1, "b": 2}')
