"""Numbers and dates, read and written, against Python's own. tests/fuzz.py runs these too."""

import io
import math
import re
from datetime import date, datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import fastmr as mr
from tests.support import quietly

TEXT, BAD = mr.field(1), "bad"
MISSING = ["", "NA", "N/A", "NaN", "null", "None", "-", "\\N", "nan", "NULL"]


def convert(expression, texts):
    job = mr.Job(format=mr.fields("|"), select=[mr.field(0).integer(), expression])
    with quietly():
        found = job.run((f"{i}|{text}" for i, text in enumerate(texts)), on_error="skip").to_dict()
    return [found.get(i, BAD) for i in range(len(texts))]


def python_number(text):
    if text.strip() in MISSING:
        return None
    is_number = re.fullmatch(r" *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *", text)
    return float(text) if is_number and math.isfinite(float(text)) else BAD


numerals = st.one_of(
    st.text("0123456789.-+eE ,c", max_size=10),
    st.from_regex(r"-?[0-9]{0,9}\.?[0-9]{0,22}(e-?[0-9]{1,3})?", fullmatch=True),
    st.floats().map(repr),
    st.sampled_from(MISSING),
)


@given(st.lists(numerals, max_size=50))
@example(["14.66666667", "inf", "1_0", "-0", "9007199254740993", "1e999", "4.9e-324", "-.5", "5."])
def test_numbers_convert_as_float_does(texts):
    assert repr(convert(TEXT.number(), texts)) == repr(list(map(python_number, texts)))


@given(st.lists(numerals.filter(lambda text: "c" not in text and python_number(text) is not None)))
def test_a_unit_may_follow(texts):
    texts = [text.strip() for text in texts]
    expected = repr(list(map(python_number, texts)))
    assert repr(convert(TEXT.number("c"), [text + "C" for text in texts])) == expected


@given(st.lists(st.integers(-(2**64), 2**64).map(str) | st.text("0123456789-+ x", max_size=10)))
@example([str(n) for n in (2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 10**19, 99999999)])
def test_integers_convert_as_int_does(texts):
    def python_integer(text):
        if text.strip() in MISSING:
            return None
        fits = re.fullmatch(r" *[-+]?\d+ *", text) and -(2**63) <= int(text) < 2**63
        return int(text) if fits else BAD

    assert convert(TEXT.integer(), texts) == list(map(python_integer, texts))


def test_decimal_commas_and_grouped_digits():
    texts = ["21,5", "1.234,5", "1.234.567", "1.23", "-0,25"]
    expected = [21.5, 1234.5, 1234567, BAD, -0.25]
    assert convert(TEXT.number(decimal=",", thousands="."), texts) == expected
    assert convert(TEXT.integer(","), ["1,234", "1,5", "12.00", "1.5"]) == [1234, BAD, 12, BAD]


@pytest.mark.parametrize("text", ["1,234", "21,5"])
def test_an_ambiguous_comma_names_both_options(text):
    with pytest.raises(mr.RecordError, match=r"thousands=.*decimal="):
        mr.Job(format=mr.fields(), key=mr.field(0).number()).run(iter([text]))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.floats(1e-4, 1e16)))
@example([0.1, 1 / 3, 2.0**-9, 1e15, 1e16, 0.001, 999999999999999.9, -0.0, 5e-324, 0.3 - 0.1])
def test_floats_print_as_repr_does(numbers):
    out = io.BytesIO()
    mr.Job(select=mr.record().number()).run(map(repr, numbers), out)
    assert out.getvalue().decode().split() == [repr(n).removesuffix(".0") for n in numbers]


SPELLINGS = [
    "{0.year:04}{0:%m%d}",
    "{0.year:04}-{0:%m-%d}",
    "{0.year:04}/{0.month}/{0.day}",
    "{0.year:04}.{0.month}.{0.day}",
    "{0.year:04}年{0.month}月{0.day}日",
    "{0.day} {0:%B} {0.year:04}",
    "{0:%a, %d-%b}-{0.year:04}",
    "{0:%b} {0.day}th, {0.year:04}",
]
CLOCKS = [" {0:%H:%M:%S}", "T{0:%H:%M:%S}Z", " {0:%I:%M:%S %p}", "T{0:%H:%M:%S}.000+05:30"]


@given(st.lists(st.tuples(st.datetimes(), st.sampled_from(SPELLINGS), st.sampled_from(CLOCKS))))
def test_dates_need_no_format(cases):
    times = [time.replace(microsecond=0) for time, _, _ in cases]
    texts = [(day + clock).format(time) for time, day, clock in cases]
    assert convert(TEXT.time(), texts) == times
    assert convert(TEXT.date(), texts) == [time.date() for time in times]
    assert convert(TEXT.date(), [d.format(t) for t, d, _ in cases]) == [t.date() for t in times]


@given(st.lists(st.tuples(st.datetimes(), st.integers(0, 60), st.sampled_from("0369-+/: N\0"))))
def test_a_damaged_log_time_reads_alike_wherever_it_stands(cases):
    """A batch that starts with a log's time takes a vectorised path."""
    times = [time.replace(microsecond=0) for time, _, _ in cases]
    whole = [f"{t:%d/%b}/{t.year:04}:{t:%H:%M:%S} {'+-'[t.day % 2]}0800" for t in times]
    assert convert(TEXT.time(), whole) == times
    damaged = [text[:at] + junk + text[at + 1 :] for text, (_, at, junk) in zip(whole, cases)]
    after_log, after_iso = (
        convert(TEXT.time(), [first, *damaged])
        for first in ("01/Jan/2020:00:00:00 +0000", "2020-01-01")
    )
    assert after_log == after_iso


nearly_iso = st.from_regex(
    r"[0-9]{4}([01][0-9][0-3][0-9]|-[01][0-9]-[0-3][0-9]([ T][0-2][0-9]:[0-6][0-9]:[0-6][0-9])?)",
    fullmatch=True,
)


@given(st.lists(st.tuples(nearly_iso, st.integers(0, 40), st.sampled_from("x;é\0"))))
@example([(text, 40, "x") for text in ("20000229", "19000229", "00000101", "2017-04-31")])
def test_the_calendar_is_checked(cases):
    def python_time(text):
        try:
            return datetime.fromisoformat(text) if re.fullmatch(r"[\d:T -]+", text) else BAD
        except ValueError:
            return BAD

    texts = [
        text[:at] + junk + text[at + 1 :] if at < len(text) else text for text, at, junk in cases
    ]
    assert convert(TEXT.time(), texts) == list(map(python_time, texts))


@given(
    st.lists(st.datetimes(datetime(1969, 1, 1), datetime(2068, 1, 1))),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%y %I:%M %p", "%A %d %b %Y, %H%M%S.%f", "%Y%%%m"]),
)
def test_formats_read_as_strptime_does(times, format):
    texts = [time.strftime(format) for time in times]
    assert convert(TEXT.time(format), texts) == [datetime.strptime(t, format) for t in texts]


@pytest.mark.parametrize("format", ["%Y %p %I:%M", "%Y %I:%M %p", "%Y %I:%M", "%Y %p"])
def test_the_half_of_day_is_read_as_strptime_does(format):
    def python_time(text):
        try:
            return datetime.strptime(text, format)
        except ValueError:
            return BAD

    template = format.replace("%Y", "2020").replace("%M", "15")
    halves = [template.replace("%p", half) for half in ("AM", "pm")]
    texts = [half.replace("%I", f"{hour:02}") for half in halves for hour in range(25)]
    assert convert(TEXT.time(format), texts) == list(map(python_time, texts))


@given(st.lists(st.datetimes()))
def test_times_survive_text_and_arrow(times):
    result, out = mr.Job(select=mr.record().time()).run(map(str, times)), io.BytesIO()
    result.write(out)
    assert out.getvalue().decode().splitlines() == list(map(str, times))
    assert result.to_numpy()["value"].tolist() == times


def test_a_date_that_could_be_either_way_needs_a_format(file):
    with pytest.raises(mr.RecordError, match="date_format="):
        mr.date_count(file("01/02/2017\n"), column=0)
    result = mr.date_count(file("01/02/2017\n"), column=0, date_format="%d/%m/%Y")
    assert list(result) == [(date(2017, 2, 1), 1)]
