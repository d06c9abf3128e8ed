"""Python's `datetime` in a mapper."""

import calendar
import datetime as dt
from datetime import date, datetime, timedelta
from time import tzset

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from tests.translate.support import check

START = datetime(2020, 1, 1, 6)
NOON = datetime.fromisoformat("2020-01-01T12:00+03:00")
USUAL = ["2024-02-29 13:05:09", "1999-12-31 00:00:00", "2020-01-01 06:00:00"]


def fields(line):
    time = datetime.strptime(line, "%Y-%m-%d %H:%M:%S")
    yield (time.year, time.month, time.day), (time.hour, time.minute, time.second)
    yield (time.weekday(), time.date().isoweekday(), time.microsecond), (0, 0, 0)


def written(line):
    time = dt.datetime.fromisoformat(line)
    yield time.strftime("%a %d %B %Y, %I%p %j %U"), (time.isoformat(), str(time), f"{time:%H:%M}")
    yield time.date().isoformat(), (f"{time.date()}", time.date().strftime("%y %H"), "")


def yielded(line):
    time = datetime.fromisoformat(line)
    yield time.date().replace(day=1), time.replace(minute=0, second=0)


def shifted(line):
    time, day = datetime.fromisoformat(line), date.fromisoformat(line[:10])
    yield day - timedelta(days=1, hours=5), timedelta(hours=-30) + time


def compared(line):
    time = datetime.fromisoformat(line)
    gap = time - START
    yield (gap.days, gap.seconds, (time.date() - date(2000, 1, 1)).days), gap.total_seconds()
    if START <= time != datetime.max and abs(gap) < timedelta(weeks=300):
        yield (0, 0, 0), 0.0


def made(line):
    try:
        yield date(*(int(line[:4]), int(line[5:7])), day=int(line[8:10]) + 1), 1
    except ValueError:
        yield date.min, 0


def caught(line):
    try:
        yield datetime.fromisoformat(line).hour, date.fromisoformat(line[:10]).day
    except ValueError:
        yield -1, -1


def weeks(line):
    week = datetime.fromisoformat(line).isocalendar()
    yield week[:2], week.weekday


def moved(line):
    time = datetime.fromisoformat(line)
    other = datetime.fromisoformat(line[:19] + line[19:].replace("+", "-")) + timedelta(hours=1)
    yield other.replace(hour=1).strftime("%F %T%z"), (other < time, (other - time).total_seconds())


def stepped(line):
    time = datetime.fromisoformat(line)
    step = timedelta(time.weekday(), hours=-time.minute, milliseconds=time.second)
    yield (time.date() - step, time.date() + step, time - step), calendar.day_name[time.weekday()]


def instants(line):
    time = datetime.fromisoformat(line)
    utc = time.astimezone(dt.UTC)
    yield utc.isoformat(), (time.timestamp(), utc < NOON, (NOON - utc).days)


each_mapper = pytest.mark.parametrize(
    "function",
    [fields, written, yielded, shifted, compared, made, caught, weeks, stepped, instants],
)


def damaged(text, random):
    place = random.randrange(len(text) + 1)
    new = random.choice(["", "", "0", "1", "6", "9", " ", "\t", "٣", "T", "Z", "+01:00", "m"])
    kept = text[:place] + new + text[place + random.choice([0, 1, 1, 1, 30]) :]
    return random.choice([text, kept, kept, text.upper(), text.replace("0", "")])


@each_mapper
def test_usual_lines_need_no_python(function):
    assert check(mr.Job(map=function), USUAL)["records_in_python"] == 0


@each_mapper
@settings(max_examples=settings().max_examples // 10)
@given(st.lists(st.datetimes(), max_size=5), st.randoms(use_true_random=True))
def test_odd_lines_give_what_python_does(function, times, random):
    lines = [str(time.replace(microsecond=0) if function is fields else time) for time in times]
    check(mr.Job(map=function), [*lines, damaged(USUAL[0], random)])


def reader(format):
    def mapper(line):
        try:
            time = datetime.strptime(line, format)
            yield line, (time.replace(tzinfo=None), time.isoformat())
        except ValueError:
            yield line, None

    return mr.Job(map=mapper)


each_format = pytest.mark.parametrize(
    "format",
    [
        "%d/%b/%Y:%H:%M:%S %z",
        "%m/%d/%y %I:%M %p",
        "%Y%m%d%H%M%S",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%A, %B %d %Y",
        "%Y年%m月 %I%%",
    ],
)


@each_format
def test_usual_times_and_headers_need_no_python(format):
    lines = ["date", "", *(datetime.fromisoformat(f"{t}+05:30").strftime(format) for t in USUAL)]
    assert check(reader(format), lines)["records_in_python"] == 0


@each_format
@settings(max_examples=settings().max_examples // 20)
@given(st.lists(st.datetimes(), min_size=3, max_size=9), st.randoms(use_true_random=True))
def test_strptime_reads_what_python_does(format, times, random):
    texts = [time.replace(tzinfo=dt.UTC).strftime(format) for time in times]
    check(reader(format), [damaged(text, random) for text in texts * 30])


@pytest.mark.parametrize("function", [caught, weeks, written, moved, instants])
@given(st.randoms(use_true_random=True))
@settings(max_examples=settings().max_examples // 20)
def test_a_time_with_an_offset_is_native(function, random):
    lines = [
        time + end
        for time in USUAL
        for end in ("Z", ".25Z", "+05:30", ".123456-2359", "-00:00", "")
    ]
    assert check(mr.Job(map=function), lines)["records_in_python"] == 0
    check(mr.Job(map=caught), [damaged(line, random) for line in lines * 20])
    check(mr.Job(map=yielded), lines)
    check(mr.Job(map=compared), lines)


def stamped(line):
    local = datetime.fromtimestamp(float(line))
    yield local, datetime.fromtimestamp(int(float(line)), tz=dt.UTC).isoformat()


@pytest.mark.parametrize("zone", ["UTC0", "EST5EDT,M3.2.0,M11.1.0", "IST-5:30"])
def test_a_timestamp_is_on_the_local_clock(zone, monkeypatch):
    usual = ["1700000000", "1720000000.0000005", "881250949.9999996", "1e9"]
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        tzset()
        hours = [datetime(2023, 11, 1, 0, 30, 0, 7) + timedelta(hours=n) for n in range(200)]
        check(mr.Job(map=instants), hours)
        assert check(mr.Job(map=stamped), usual)["records_in_python"] == 0
        check(mr.Job(map=stamped), [*range(1699000000, 1699400000, 1000), 0, -0.5, -1e9, 1e11])
    tzset()
