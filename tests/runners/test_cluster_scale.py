"""Shuffles that have too many tasks, or too many bytes, to stay on a cluster's workers."""

import filecmp
import gc
import os
import subprocess
import sys
from functools import partial

import pytest
from distributed import Client, get_task_stream

import fastmr as mr
from tests.runners.test_cluster import start_cluster

pytestmark = [pytest.mark.whole_process, pytest.mark.xdist_group("cluster")]

WORKER_MEMORY = 250_000_000
IN_MANY_TASKS = {"split_size": 1024, "memory": "96KB"}
LINES = [f"{n * 7919 % 6007:063}" for n in range(8000)]
DISTINCT = [(line,) for line in sorted(set(LINES))]


@pytest.fixture(scope="module")
def client():
    with (
        start_cluster(n_workers=2, memory_limit=WORKER_MEMORY) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def dedupe(file, client):
    return partial(mr.dedupe, file("\n".join(LINES), "in/lines"), client=client, **IN_MANY_TASKS)


@pytest.fixture
def apart(monkeypatch):
    """The workers seem to be on other machines, which do not see this one's temporary folder."""
    monkeypatch.setattr("fastmr.runners.dask.shuffle_dir._is_shared", lambda *_: False)


def files_under(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_tasks_grow_with_maps_plus_reducers(dedupe, client, apart, tmp_path):
    with get_task_stream(client) as stream:
        dedupe(tmp_path / "out.txt")
    maps = len(LINES) * 64 // (8 * IN_MANY_TASKS["split_size"])
    assert 3 * maps < len(stream.data) < 6 * maps
    assert (tmp_path / "out.txt").read_text().split() == sorted(set(LINES))


def test_a_result_keeps_its_rows_beside_the_output(dedupe, apart, tmp_path):
    result = dedupe(tmp_path / "out" / "lines.txt")
    (tmp_path / "in" / "lines").unlink()
    assert list(result) == list(mr.dedupe(tmp_path / "out")) == DISTINCT
    del result
    gc.collect()
    assert os.listdir(tmp_path / "out") == ["lines.txt"]


@pytest.mark.parametrize("option", ["shuffle_dir", "temp_dir"])
def test_a_folder_lasts_as_long_as_its_result(option, dedupe, tmp_path):
    (folder := tmp_path / "shared").mkdir()
    result = dedupe(**{option: folder})
    size = sum(path.stat().st_size for path in files_under(folder))
    assert size == result.counters["bytes_shuffled"] - len(LINES) * (8 + 63)
    if not (child := os.fork()):
        del result
        gc.collect()
        os._exit(0)
    os.waitpid(child, 0)
    dedupe(**{option: folder}, split_size=None)
    assert list(result) == DISTINCT
    del result
    gc.collect()
    assert not os.listdir(folder)


def test_a_later_run_clears_the_folder_of_a_killed_one(dedupe, client, tmp_path):
    (folder := tmp_path / "shared").mkdir()
    program = f"""
import os, distributed, fastmr as mr
client = distributed.Client({client.scheduler.address!r})
result = mr.dedupe("in", client=client, shuffle_dir="shared", split_size=1024)
os._exit(0)"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert files_under(folder)
    dedupe(shuffle_dir=folder, split_size=None)
    assert not os.listdir(folder)


def test_a_small_result_of_a_stored_shuffle_outlives_its_worker(file):
    job = mr.Job(key=mr.record()[-1], reduce=mr.count())
    with start_cluster(n_workers=1) as cluster, Client(cluster, set_as_default=False) as client:
        result = job.run(source := file("\n".join(LINES)), client=client, split_size=1024)
        client.restart()
        assert list(result) == list(job.run(source))


def test_a_shuffle_dir_must_exist(dedupe, tmp_path):
    with pytest.raises(mr.JobError, match=r"shuffle_dir=.* is not a folder"):
        dedupe(tmp_path / "out", shuffle_dir=tmp_path / "out")


def test_a_failed_run_leaves_no_shuffle(client, file, tmp_path):
    job = mr.Job(map=lambda line: [(line, 1)], reduce=lambda key, values: 1 / 0)
    source, folder = file("\n".join(LINES)), tmp_path / "shared"
    folder.mkdir()
    with pytest.raises(mr.UserCodeError, match="ZeroDivisionError"):
        job.run(source, client=client, shuffle_dir=folder, split_size=1024)
    assert not files_under(folder)


def test_with_no_folder_the_workers_hold_all(dedupe, apart):
    assert list(dedupe(memory="64MB")) == DISTINCT


def test_a_row_may_be_larger_than_what_is_read_at_a_time(client, file):
    lines = [str(n) * size for n in range(10) for size in (1, 7, 3000, 40_000)] * 2
    result = mr.dedupe(file("\n".join(lines)), client=client, memory="32KB", split_size=512)
    assert list(result) == [(line,) for line in sorted(set(lines))]


def test_one_key_may_outgrow_all_the_workers(client, tmp_path):
    rows = 2 * WORKER_MEMORY // 4000 + 1
    with open(tmp_path / "in", "w") as source:
        source.writelines(f"{n * 7919 % 1_000_003:03999}\n" for n in range(rows))
    line = mr.record()
    job = mr.Job(key=line[:1], reduce=mr.top(rows, by=line[-7:].integer(), select=line))
    result = job.run(tmp_path / "in", tmp_path / "cluster.tsv", client=client)
    assert result.counters["bytes_shuffled"] > 2 * WORKER_MEMORY
    job.run(tmp_path / "in", tmp_path / "local.tsv", memory="200MB")
    assert filecmp.cmp(tmp_path / "cluster.tsv", tmp_path / "local.tsv", shallow=False)
    for path in tmp_path.iterdir():
        path.unlink()
