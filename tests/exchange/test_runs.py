"""A Python reducer's values, which travel in runs."""

import os
import random
import time
from datetime import datetime, timedelta, timezone
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from tests.execution.test_python_jobs import grouped
from tests.support import Setup, on_linux, peak_growth

setups = st.builds(
    Setup,
    st.sampled_from([1, 3]),
    st.sampled_from([2000, 50_000, None]),
    st.sampled_from([None, None, "200KB", "8MB"]),
    st.just("scalar"),
    st.booleans(),
)
# Lengths on both sides of what one byte holds, and of a whole run.
LENGTHS = [0, 1, 1, 1, 31, 32, 33, 250, 251, 252, 253, 254, 255, 256, 5000]


def listed(key, values):
    yield key, list(values)


@st.composite
def phases(draw):
    """Pairs of texts, in stretches whose keys and values repeat more or less."""
    pairs, numbers = [], random.Random(draw(st.integers(0, 1000)))
    for _ in range(draw(st.integers(1, 4))):
        keys, stem = draw(st.sampled_from([1, 5, 3000, 10**6])), draw(st.sampled_from([1, 20]))
        values = [numbers.choice("a\x01") * n for n in numbers.sample(LENGTHS, 3)]
        values = values[: draw(st.integers(1, 3))]
        count = min(draw(st.sampled_from([3, 1024, 9000])), 200_000 // (max(map(len, values)) + 1))
        pairs += [
            ("k" * stem + str(numbers.randrange(keys)), numbers.choice(values))
            for _ in range(count)
        ]
    return pairs


@settings(max_examples=30)
@given(setups, phases(), st.booleans())
def test_a_keys_values_come_whole_and_in_order(setup, pairs, has_mapper):
    if has_mapper:
        job = mr.Job(map=lambda line: [line.split("|")], reduce=listed)
    else:
        job = mr.Job(format=mr.fields("|"), key=mr.field(0), value=mr.field(1), reduce=listed)
    result = setup.run(job.run, "".join(f"{key}|{value}\n" for key, value in pairs).encode())
    assert list(result) == grouped(pairs)
    assert result.counters["groups"] == len(dict(pairs))


def test_the_order_holds_while_rows_bypass_the_table_and_come_back():
    keys = [n if n < 40_000 or n % 9 == 0 else n % 7 for n in range(600_000)]
    job = mr.Job(
        map=lambda line: ((key, n) for n, key in enumerate(keys)),
        reduce=lambda key, values: [(key, hash(tuple(values)))],
    )
    expected = [(key, hash(tuple(values))) for key, values in grouped(zip(keys, range(10**6)))]
    assert list(job.run(iter("a"), workers=1)) == expected


def test_a_key_and_a_repeated_value_are_not_stored_each_time():
    job = mr.Job(map=lambda line: [(line, 1)] * 100_000, reduce=lambda k, ones: [(k, sum(ones))])
    result = job.run(iter(["a long enough key"]))
    assert list(result) == [("a long enough key", 100_000)]
    assert result.counters["bytes_shuffled"] < 3 * 100_000


def test_repeated_values_are_objects_of_their_own():
    job = mr.Job(
        map=lambda line: [(0, [])] * 3 + [(0, None)] * 2,
        reduce=lambda key, values: [(key, len({id(value) for value in list(values)}))],
    )
    assert list(job.run(iter("a"))) == [(0, 4)]


@pytest.mark.parametrize("split_size", [1, None])
def test_equal_times_are_one_key_with_the_first_ones_offset(file, split_size):
    def mapper(hours):
        zone = timezone(timedelta(hours=int(hours)))
        yield (datetime(2020, 1, 1, int(hours), tzinfo=zone), "a"), hours

    job = mr.Job(map=mapper, reduce=lambda key, values: [(key[0].isoformat(), "".join(values))])
    result = job.run(file("2\n0\n1\n"), split_size=split_size)
    assert list(result) == [("2020-01-01T02:00:00+02:00", "201")]


@pytest.mark.parametrize("size", [1, 1023, 1024, 1025, 5000])
def test_values_that_a_reducer_leaves_are_gone(size):
    kept = [iter(())]

    def reducer(key, values):
        yield key, [*kept[-1], *islice(values, 2)]
        kept.append(values)

    job = mr.Job(map=lambda key: [(key, n) for n in range(size)], reduce=reducer)
    assert list(job.run(iter("abc"), workers=1)) == [(key, [0, 1][:size]) for key in "abc"]


def test_many_values_in_few_bytes_are_shared_among_processes(file):
    source = file("".join(f"{n % 50}\n" for n in range(200_000)))
    job = mr.Job(key=mr.record(), reduce=lambda key, values: [(key, os.getpid())])
    result = job.run(source, workers=2, split_size=50_000)
    assert result.counters["bytes_shuffled"] < 1 << 20
    pids = set(result.to_dict().values())
    assert len(pids) == 2
    assert os.getpid() not in pids


def test_the_lowest_keys_exception_is_raised_though_a_later_one_comes_sooner(file):
    def reducer(key, values):
        time.sleep(0.5 * (key == 0))
        raise KeyError(key)

    job = mr.Job(key=mr.record().integer(), reduce=reducer)
    with pytest.raises(mr.UserCodeError, match="given the key 0,") as caught:
        job.run(file("".join(f"{n}\n" for n in range(100_000))), workers=2)
    assert caught.value.__cause__.args == (0,)
    assert caught.value.line is None


@on_linux
@pytest.mark.whole_process
def test_one_keys_values_stream_within_the_budget(tmp_path):
    code = """
job = mr.Job(
    map=lambda line: ((0, f"{n:0200}") for n in range(400_000)),
    reduce=lambda key, values: [(key, all(int(v) == n for n, v in enumerate(values)))],
)
assert list(job.run(iter("a"), workers=1, memory="16MB")) == [(0, True)]
"""
    assert peak_growth(code, tmp_path) < 24
