"""`sample` takes the same records however they are read, and takes them as chance would."""

import gzip
import io
import math
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from tests.support import PLAIN, as_file, setups

HALF = mr.sample(0.5, seed=3)
OPTIONS = [{"workers": 3, "split_size": 97}, {"workers": 2, "memory": "16KB"}]
LOG = '{} - - [10/Oct/2000:13:55:36 -0700] "GET / HTTP/1.0" 200 1'
TEXTS = {
    "lines": (mr.lines(), ["a", "", "a much longer line"]),
    "words": (mr.words(), ["a b", " ", "long  word"]),
    "fields": (mr.fields(comment="#"), ["a b", "", "# c", "\0\0d"]),
    "csv": (mr.csv(",", header=False), ["a,b", '"x\ny",z', "", "\ufeffc,d"]),
    "jsonl": (mr.jsonl(), ["{}", "", ' {"a": [1]}']),
    "log": (mr.access_log(), [LOG.format("::1"), "", LOG.format("10.0.0.1")]),
}


def draws(source, format=None, condition=HALF, **options):
    return [drawn for (drawn,) in mr.Job(format=format, select=condition).run(source, **options)]


def is_like_chance(count, trials, p):
    return abs(count - trials * p) < 4.5 * math.sqrt(trials * p * (1 - p))


@pytest.mark.parametrize("name", TEXTS)
@settings(max_examples=settings().max_examples // 5)
@given(setups, st.data())
def test_a_text_gives_one_sample_however_it_is_split(name, setup, data):
    format, lines = TEXTS[name]
    content = data.draw(as_file(st.lists(st.sampled_from(lines), min_size=20, max_size=50)))
    job = mr.Job(format=format, select=HALF)
    assert list(setup.run(job.run, content)) == list(PLAIN.run(job.run, content))


def test_a_text_gives_one_sample_however_it_is_stored(file):
    text = "".join(f"名{n}\n" for n in range(3000))
    expected = draws(file(text))
    for options in OPTIONS:
        assert draws(file(gzip.compress(text.encode()), "a.gz"), **options) == expected
        assert draws(file(text.encode("gbk")), encoding="gbk", **options) == expected
        assert draws(io.StringIO(text), **options) == expected
        assert draws(iter(text.split()), **options) == expected


def test_equal_files_are_sampled_apart_whether_or_not_they_share_a_split(file):
    paths = [file("name\n" + "a\n" * 100, f"in/{n:02}.csv") for n in range(30)]
    format = mr.csv(header=True)
    bundled = draws(paths, format)
    apart = mr.Job(format=format, select=[HALF, mr.filename()]).run(paths, split_size=50)
    assert [drawn for drawn, _ in apart] == bundled
    assert len({tuple(bundled[n : n + 100]) for n in range(0, 3000, 100)}) == 30
    assert draws(paths[:10], format) == bundled[:1000]


def test_rows_give_one_sample_whatever_holds_them(tmp_path):
    numbers = np.arange(3000)
    table = pa.table({"n": numbers})
    pq.write_table(table, parquet := tmp_path / "a.parquet", row_group_size=700)
    mr.Job().run(table, sheet := tmp_path / "a.xlsx")
    expected = draws({"n": numbers})
    twice = draws([table, table])
    assert twice[:3000] == expected != twice[3000:]
    for options in OPTIONS:
        kept, ordered = (mr.Job(order_by=by).run(table, **options) for by in (None, "n"))
        for source in (table, table.to_reader(500), parquet, kept, ordered):
            assert draws(source, **options) == expected
        for sources in ([parquet, parquet], [kept, ordered]):
            assert draws(sources, **options) == twice
        header = mr.excel(header=True)
        assert draws([sheet, sheet], header, **options) == draws([sheet, sheet], header)


def test_other_conditions_leave_the_draws_as_they_are():
    lines, n = [str(n) for n in range(3000)], mr.record().integer()
    expected = [(n,) for n, drawn in enumerate(draws(iter(lines))) if drawn and n % 3]
    for where in ((n % 3 != 0) & HALF, HALF & (n % 3 != 0), ~((n % 3 == 0) | ~HALF)):
        assert list(mr.Job(where=where, select=n).run(iter(lines))) == expected
    sampled = mr.Job(where=(mr.field(0) % 3 != 0) & HALF).run(table := {"n": np.arange(3000)})
    assert list(sampled) == [(n,) for n, drawn in enumerate(draws(table)) if drawn and n % 3]


@pytest.mark.parametrize("length", [0, 1, 63, 254])
def test_equal_lines_are_drawn_independently(length):
    count, conditions = 20_000, [mr.sample(0.5, 0), mr.sample(0.5, 1), mr.sample(0.01, 0)]
    content = io.BytesIO((b"x" * length + b"\n") * count)
    one, other, few = mr.Job(select=conditions).run(content).to_numpy().values()
    assert is_like_chance(few.sum(), count, 0.01)
    assert one[few].all()
    assert is_like_chance((one == other).sum(), count, 0.5)
    runs = Counter(map(tuple, one.reshape(-1, 4).tolist()))
    assert len(runs) == 16
    assert all(is_like_chance(times, count // 4, 1 / 16) for times in runs.values())


def test_a_mapper_in_other_processes_gets_the_same_sample(file):
    path = file("".join(f"{n:099}\n" for n in range(15_000)))
    job = mr.Job(where=mr.sample(0.01), map=lambda line: [(line, None)])
    native = mr.Job(where=mr.sample(0.01)).run(path)
    assert [row[:1] for row in job.run(path, workers=2)] == list(native)


def test_a_job_that_explodes_samples_whole_records():
    lines = [f"{n} {n} {n}" for n in range(2000)]
    job = mr.Job(where=HALF, select=mr.record().split().explode().integer())
    expected = [(n,) for n, drawn in enumerate(draws(iter(lines))) if drawn for _ in range(3)]
    assert list(job.run(iter(lines))) == expected
