"""The classic jobs that are too short for a recipe. None has a Python function."""

import json
import random
from statistics import mean

import pytest

import fastmr as mr

F = mr.field
_draw = random.Random(1)
ROWS = [
    (f"u{_draw.randrange(40)}", _draw.randrange(1000), "x" * _draw.randrange(9))
    for _ in range(3000)
]


def as_csv(rows):
    return "user,score,note\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.fixture
def table(file):
    return file(as_csv(ROWS), "in.csv")


def test_average_length(table):
    found = mr.Job(reduce=mr.mean(F("note").len())).run(table)
    assert list(found) == [(mean(len(note) for _, _, note in ROWS),)]


def test_sampling(table, tmp_path):
    mr.Job(where=mr.sample(0.1, seed=7)).run(table, tmp_path / "out.csv")
    kept, lines = (tmp_path / "out.csv").read_text().splitlines(), iter(as_csv(ROWS).splitlines())
    assert kept[0] == "user,score,note"
    assert 230 < len(kept) < 370
    assert all(line in lines for line in kept)


def test_binning_into_folders(table, tmp_path):
    select = {"user": F("user"), "bin": F("score").integer() // 500}
    mr.Job(select=select).run(table, tmp_path / "bins", partition_by="bin")
    for bin in (0, 1):
        found = [user for (user,) in mr.Job().run(tmp_path / f"bins/bin={bin}")]
        assert found == [user for user, score, _ in ROWS if score // 500 == bin]


def test_total_sort(table, tmp_path):
    mr.Job(order_by=F("score").integer()).run(table, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == as_csv(sorted(ROWS, key=lambda row: row[1]))


def test_keep_latest(table, tmp_path):
    mr.dedupe(table, tmp_path / "out.csv", key="user", keep="last", by=F("score").integer())
    latest = {row[0]: row for row in sorted(ROWS, key=lambda row: row[1])}
    assert (tmp_path / "out.csv").read_text() == as_csv(sorted(latest.values()))


def test_dedupe_of_a_corpus(file, tmp_path):
    lines = [json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate("abab")]
    mr.dedupe(file("".join(lines), "in.jsonl"), tmp_path / "out.jsonl", key="text")
    assert (tmp_path / "out.jsonl").read_text() == "".join(lines[:2])
