"""`current_file` and `counter`, as Python code calls them."""

import gzip
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from tests.support import setups

SEEN = mr.counter("seen")
COUNT = 12_000  # of lines, which is enough text for worker processes


def counting(record):
    SEEN.add()
    mr.counter("letters").add(len(record))
    yield record, 1


def counting_keys(key, values):
    mr.counter("keys").add(1)
    yield key, sum(values)


def with_file(line):
    yield mr.current_file(), line


@pytest.fixture
def large(file):
    return file("".join(f"{n % 5000:099}\n" for n in range(COUNT)))


@pytest.mark.parametrize("options", [{"workers": 1}, {"workers": 2, "memory": "4MB"}])
def test_counts_add_up_over_workers_and_stages(large, options):
    job = mr.Job(map=counting, reduce=counting_keys, order_by="value")
    expected = {"keys": 5000, "letters": 99 * COUNT, "seen": COUNT}
    assert list(job.run(large, **options).counters["user"].items()) == list(expected.items())
    assert mr.word_count(iter("a")).counters["user"] == {}


@settings(max_examples=settings().max_examples // 2)
@given(setups, st.integers(0, 40), st.integers(0, 50))
def test_nothing_counts_beyond_a_limit(setup, count, limit):
    result = setup.run(mr.Job(map=counting, limit=limit).run, b"line\n" * count)
    assert result.counters["user"].get("seen", 0) == min(count, limit)


def test_a_scan_that_starts_again_counts_once(file):
    calls = []

    def mapper(row):
        calls.append(SEEN.add())

    path = file("a,b\n" + "1,2\n" * 50 + '1,"' + "x,y\n" * 200 + '"\n')
    result = mr.Job(format=mr.csv(header=True), map=mapper).run(path, split_size=100, workers=1)
    assert len(calls) > 51
    assert result.counters["user"] == {"seen": 51}


def test_a_result_that_is_computed_again_keeps_its_counts(large, tmp_path):
    result = mr.Job(map=counting).run(large, tmp_path / "out.tsv", memory="4MB", workers=1)
    assert len(list(result)) == result.counters["user"]["seen"] == COUNT


def test_a_combiner_counts_and_a_job_within_a_mapper_has_its_own_counts():
    def mapper(line):
        inner = mr.Job(map=counting).run(iter(line))
        mr.counter("inner").add(-inner.counters["user"]["seen"])
        yield mr.current_file(), 1

    job = mr.Job(map=mapper, combine=counting_keys, reduce=mr.sum())
    assert job.run(iter(["ab", "c"])).counters["user"] == {"inner": -3, "keys": 1}


@pytest.mark.parametrize("workers", [1, 2])
def test_each_record_has_its_own_file(file, workers):
    paths = [file(f"{n:099}\n" * (n % 3 * 400), f"in/{n:02}.txt") for n in range(40)]
    paths.append(file(gzip.compress(b"40\n"), "in/40.gz"))
    found = mr.Job(map=with_file).run(paths, workers=workers)
    assert list(found) == list(mr.Job(select=[mr.filename(), mr.record()]).run(paths))


def test_calls_from_the_wrong_place_are_errors():
    def asks_for_file(key, values):
        yield mr.current_file(), 1

    for parts in ({"reduce": asks_for_file}, {"combine": asks_for_file, "reduce": mr.sum()}):
        with pytest.raises(mr.UserCodeError, match=r"current_file\(\) is for a mapper"):
            mr.Job(map=counting, **parts).run(iter("a"))
    with pytest.raises(mr.UserCodeError, match="'float' object cannot be interpreted"):
        mr.Job(map=lambda line: SEEN.add(0.5)).run(iter("a"))
    for call in (mr.current_file, pickle.loads(pickle.dumps(SEEN)).add, lambda: mr.counter(1)):
        with pytest.raises(mr.JobError):
            call()
