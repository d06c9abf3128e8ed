"""Times with offsets from UTC, against Python's aware datetimes."""

import operator
from collections import Counter
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmr as mr
from tests.support import BAD, TEXT, convert, setups

TIME = mr.record().time()
offsets = st.sampled_from([0, 480, -300, -240, 330, -1439]).map(
    lambda n: timezone(timedelta(minutes=n))
)
instants = st.builds(
    lambda hours, zone: (datetime(2023, 12, 31, tzinfo=UTC) + timedelta(hours=hours)).astimezone(
        zone
    ),
    st.integers(0, 6).map(lambda n: 7 * n),
    offsets,
)
any_times = instants | st.datetimes(timezones=offsets | st.none())


def run(setup, times, **parts):
    content = "\n".join(map(str, times)).encode()
    return texts(setup.run(mr.Job(**parts).run, content))


def texts(rows):
    """Unlike `==`, these show offsets."""
    return [tuple(map(str, row)) for row in rows]


@given(st.lists(st.tuples(any_times, any_times)))
def test_two_times_are_instants_if_both_have_an_offset(pairs):
    def alike(a, b):
        return (a, b) if a.tzinfo and b.tzinfo else (a.replace(tzinfo=None), b.replace(tzinfo=None))

    a, b, operators = (
        mr.field(0).time(),
        mr.field(1).time(),
        (operator.lt, operator.eq, operator.ge),
    )
    job = mr.Job(format=mr.fields("|"), select=[a - b, *(op(a, b) for op in operators)])
    for (seconds, *answers), pair in zip(job.run(f"{a}|{b}" for a, b in pairs), pairs, strict=True):
        assert seconds == pytest.approx(operator.sub(*alike(*pair)).total_seconds(), rel=1e-15)
        assert answers == [op(*alike(*pair)) for op in operators]


@given(setups, st.lists(instants, min_size=1))
def test_keys_orders_and_extremes_go_by_instant(setup, times):
    assert run(setup, times, key=TIME, reduce=mr.count()) == texts(sorted(Counter(times).items()))
    assert run(setup, times, select={"t": TIME}, order_by="t") == texts(zip(sorted(times)))
    folds = {"min": mr.min(TIME), "max": mr.max(TIME), "n": mr.count_distinct(TIME)}
    assert run(setup, times, reduce=folds) == texts([(min(times), max(times), len(set(times)))])
    assert run(setup, times, reduce=mr.top(3, TIME)) == texts(zip(sorted(times, reverse=True)[:3]))
    hours = Counter(time.replace(minute=0) for time in times)
    assert run(setup, times, key=TIME.hour(), reduce=mr.count()) == texts(sorted(hours.items()))
    assert run(setup, times, select=TIME.day()) == texts((time.date(),) for time in times)


@given(setups, st.lists(instants, min_size=1))
def test_python_code_gets_and_gives_them(setup, times):
    def by_time(line):
        yield ("at", datetime.fromisoformat(line)), 1

    def as_value(line):
        yield "all", datetime.fromisoformat(line)

    def total(key, values):
        yield key, len(list(values))

    counts = sorted(Counter(times).items())
    for reduce in (mr.sum(), total):
        assert run(setup, times, map=by_time, reduce=reduce) == texts(("at", *c) for c in counts)
    assert run(setup, times, key=TIME, reduce=total) == texts(counts)
    folds = {"min": mr.min(), "max": mr.max(), "n": mr.count_distinct(), "all": mr.collect()}
    expected = ("all", min(times), max(times), len(counts), times)
    assert run(setup, times, map=as_value, reduce=folds) == texts([expected])


def test_constants_follow_the_same_rule():
    lines = ["2024-01-01T08:00+08:00", "2024-01-01T00:00Z", "2024-01-01T08:00", "2024-01-01T00:00"]
    aware, naive = "2024-01-01T08:00+08:00", "2024-01-01T08:00"
    for time, expected in ((aware, [True, True, True, False]), (naive, [True, False, True, False])):
        found = TIME.lookup({datetime.fromisoformat(time): 1})
        tests = [time == TIME, TIME.isin([time]), ~found.is_missing()]
        assert list(mr.Job(select=tests).run(iter(lines))) == [(e, e, e) for e in expected]
    with pytest.raises(mr.JobError, match="all have an offset"):
        mr.Job(where=TIME.isin([aware, naive]))


near_changes = st.builds(
    operator.add,
    st.sampled_from([datetime(2024, 3, 10), datetime(2024, 11, 3), datetime(2024, 10, 5)]),
    st.timedeltas(timedelta(0), timedelta(days=2)),
)


@given(
    st.lists(near_changes | st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1))),
    st.sampled_from(["America/New_York", "Asia/Shanghai", "Australia/Lord_Howe"]),
)
def test_zones_are_zoneinfos(clocks, name):
    zone, in_utc = ZoneInfo(name), [clock.replace(tzinfo=UTC) for clock in clocks]
    for expression, given_times, expected in (
        (TEXT.time(zone=name), clocks, [clock.replace(tzinfo=zone) for clock in clocks]),
        (TEXT.time(zone=name), in_utc, in_utc),
        (TEXT.time().in_zone(name), in_utc, [time.astimezone(zone) for time in in_utc]),
        (TEXT.time().in_zone(None), in_utc, clocks),
    ):
        assert texts([convert(expression, given_times)]) == texts([expected])


def test_what_is_no_instant_is_not_taken_for_one():
    with pytest.raises(mr.RecordError, match=r"has no offset.*zone="):
        mr.Job(select=TIME.in_zone("UTC")).run(iter(["2024-01-01 10:00"]))
    assert convert(TEXT.time().in_zone("+08:00"), ["9999-12-31T23:00Z"]) == [BAD]
    with pytest.raises(mr.JobError, match="no time zone"):
        mr.Job(select=TIME.in_zone("Mars/Olympus"))
    with pytest.raises(mr.JobError, match="and - a timedelta"):
        mr.Job(select=TIME + 1)


def test_a_name_that_several_zones_use_needs_its_zone():
    lines = ["2024-11-03 01:50 CDT", "2024-11-03 01:10 CST"]
    with pytest.raises(mr.RecordError, match=r"line 2.*zone=.*'%Y-%m-%d %H:%M CST'"):
        mr.Job(select=TIME).run(iter(lines))
    first, second = convert(TEXT.time(zone="America/Chicago"), lines)
    assert second - first == timedelta(minutes=20)
    assert len(mr.Job(key=mr.record().date()).run(iter(lines))) == 1


def test_they_leave_as_text_with_offsets_and_as_instants(tmp_path):
    lines = ["NA"] * 70_000 + ["2024-01-01T03:00:00+08:00", "2024-01-01T03:00:00.5-00:30"]
    times = [datetime.fromisoformat(line) for line in lines[-2:]]
    result = mr.Job(select={"at": TIME}).run(iter(lines), tmp_path / "out.parquet")
    result.write(tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text().splitlines()[-2:] == [
        f'{{"at":"{t}"}}' for t in times
    ]
    for table in (pa.table(result), pq.read_table(tmp_path / "out.parquet")):
        assert (table["at"].type, table["at"].to_pylist()[-2:]) == (
            pa.timestamp("us", "UTC"),
            times,
        )
    assert result.to_numpy()["at"][-2] == datetime(2023, 12, 31, 19)
    assert mr.Job(reduce=mr.collect(TIME)).run(iter(lines)).to_polars()["collect"].to_list() == [
        times
    ]
    with pytest.raises(mr.ResultError, match="zone="):
        mr.Job(select=TIME).run(iter([lines[-1], "2024-01-01"]), tmp_path / "mixed.parquet")


def test_a_parquet_column_has_its_zones_clock_and_offset(tmp_path):
    zone = ZoneInfo("America/New_York")
    times = [datetime(2024, 11, 3, 1, 50, tzinfo=zone, fold=fold) for fold in (0, 1)]
    column = pa.array([time.astimezone(UTC) for time in times]).cast(pa.timestamp("ns", zone.key))
    pq.write_table(pa.table({"at": column}), tmp_path / "in.parquet")
    assert texts(mr.Job(format=mr.parquet()).run(tmp_path / "in.parquet")) == texts(zip(times))
