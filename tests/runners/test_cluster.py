"""The same jobs on a real Dask cluster of three processes, on loopback."""

import gzip
import os
import random
import subprocess
import sys
from datetime import date, timedelta
from functools import partial

import pytest
from distributed import Client, LocalCluster

import fastmr as mr

pytestmark = [pytest.mark.whole_process, pytest.mark.xdist_group("cluster")]


def start_cluster(n_workers=3, threads=1, processes=True, **options):
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=threads,
        host="127.0.0.1",
        protocol="tcp://",
        processes=processes,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        **options,
    )


@pytest.fixture(scope="module")
def client():
    with start_cluster() as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    numbers, folder = random.Random(3), tmp_path_factory.mktemp("in")

    def rows(count):
        for _ in range(count):
            day = date(2010, 1, 1) + timedelta(numbers.randrange(3650))
            note = numbers.choice(["plain", '"two\nlines"', '24" screen'])
            yield f"{day},{numbers.randrange(400) / 10},user{numbers.randrange(50_000)},{note}\n"

    header, long_note = "day,heat,who,note\n", '2010-01-01,1,x,"' + "a,b,c,d\n" * 20_000 + '"\n'
    (folder / "a.csv").write_text(header + "".join(rows(60_000)) + long_note + "".join(rows(9)))
    (folder / "b.csv.gz").write_bytes(gzip.compress((header + "".join(rows(9000))).encode()))
    return folder


CALLS = mr.counter("calls")


def by_user(line):
    CALLS.add()
    mr.counter(mr.current_file()).add()
    yield line.rpartition("user")[2][:3], len(line)


def spread(key, values):
    CALLS.add()
    yield key, hash(tuple(values))


def heat_by_year(row):
    yield row["day"][:4], float(row["heat"] if row["who"] != "x" else "1_0")


def mean(key, values):
    values = list(values)
    yield key, sum(values) / len(values)


def huge_once(row):
    yield row["day"][:4], len(row["note"]) ** 4


WHO, HEAT = mr.field("who"), mr.field("heat").number()


def through_jsonl(source, output, **options):
    """A join of JSON Lines, an explode and quantiles, into a folder for each value."""
    events = output.parent.parent / "events.jsonl"
    tags = mr.field("note").split(" ")
    mr.Job(format=mr.csv(), select={"who": WHO, "tags": tags}, limit=30_000).run(
        source, events, overwrite=True
    )
    return mr.Job(
        key={"tag": mr.field("tags").explode()[:2], "month": mr.field("day")[:7]},
        reduce={"median": mr.median(HEAT), "high": mr.quantile(HEAT, 0.9)},
    ).run(mr.join(source, events, "who", "full"), output, partition_by="tag", **options)


JOBS = {
    "words.tsv": mr.word_count,
    "lines": partial(mr.dedupe, keep_order=True, partitions=3),
    "latest.csv": partial(mr.dedupe, key="who", keep="last", by="day", keep_order=True),
    "sample.csv": mr.Job(where=mr.sample(0.3), order_by=mr.desc(HEAT)).run,
    "dates.csv": partial(mr.date_count, column=0),
    "rewritten.csv.gz": partial(mr.reformat_dates, column=0),
    "hottest.jsonl": mr.hottest_days,
    "hottest.xlsx": mr.hottest_days,
    "visitors.parquet": partial(mr.access_count, column="who"),
    "days": partial(mr.hottest_days, partitions=2, output_format="parquet"),
    "notes": partial(
        mr.Job(format=mr.csv(), select=[WHO, HEAT, mr.field("note")[:3]]).run,
        partition_by="note",
        output_format="parquet",
    ),
    "top.tsv": mr.Job(
        format=mr.csv(), key=WHO, reduce={"top": mr.top(2, HEAT), "n": mr.count_distinct(HEAT)}
    ).run,
    "tags": through_jsonl,
    "python.tsv": mr.Job(map=by_user, reduce=spread, order_by="value").run,
    "translated.tsv": mr.Job(format=mr.csv(), map=heat_by_year, reduce=mean).run,
    "misfit.tsv": mr.Job(format=mr.csv(), map=huge_once, reduce=lambda k, v: [(k, sum(v))]).run,
}


def content(path):
    return {p.name: content(p) for p in path.iterdir()} if path.is_dir() else path.read_bytes()


def assert_as_local(job, source, folder, name, **options):
    local = job(source, folder / "local" / name)
    result = job(source, folder / "cluster" / name, **options)
    assert content(folder / "cluster" / name) == content(folder / "local" / name)
    for counter in ("user", "records_in_python"):
        assert result.counters[counter] == local.counters[counter]
    assert os.listdir(folder / "cluster") == [name]
    return result


@pytest.fixture(params=["held", "stored"])
def outputs(request, monkeypatch):
    """Where tasks leave their rows. Those of so small an input would all stay on the workers."""
    if request.param == "stored":
        monkeypatch.setattr("fastmr.runners.dask.sizing.MOST_HELD", 0)


@pytest.mark.parametrize("name", JOBS)
def test_a_cluster_gives_the_local_bytes(name, outputs, source, client, tmp_path):
    assert_as_local(JOBS[name], source, tmp_path, name, client=client, split_size=40_000)


def test_a_result_on_the_cluster_is_read_and_is_a_source(outputs, source, client):
    remote, local = mr.word_count(source, client=client), mr.word_count(source)
    assert list(remote) == list(local)
    job = mr.Job(key=mr.field("count"), reduce={"words": mr.count()})
    assert (
        list(job.run(remote, client=client))
        == list(job.run(local, client=client))
        == list(job.run(remote))
    )
    assert list(mr.word_count(iter(["a a"]), client=client)) == [("a", 2)]


@pytest.mark.parametrize("how", ["inner", "full"])
def test_a_join_gives_the_local_rows(how, outputs, source, client):
    pairs = mr.Job(format=mr.csv(), select=[mr.field("who"), mr.field("heat")], limit=20_000)
    heats = pairs.run(source)
    job = mr.Job(select=[mr.field("day"), mr.field("heat_right"), mr.field("who").isin(heats)])
    joined = mr.join(source, heats, "who", how)
    assert list(job.run(joined, client=client, split_size=100_000)) == list(job.run(joined))


@pytest.mark.parametrize("job", [mr.word_count, mr.Job().run, mr.Job(reduce=mr.count()).run])
def test_an_empty_input(job, outputs, client, file, tmp_path):
    result = assert_as_local(job, file(""), tmp_path, "out.tsv", client=client)
    assert list(result) == list(job(file("")))


def test_bad_records_are_listed_as_they_are_here(outputs, source, client, tmp_path):
    job = mr.Job(format=mr.csv(), where=WHO[4:6] == "11", key=mr.field("heat").integer())
    for name, on in [("local.csv", None), ("cluster.csv", client)]:
        with pytest.warns(mr.SkippedRecordsWarning):
            job.run(source, on_error=tmp_path / name, client=on, split_size=40_000)
    assert content(tmp_path / "cluster.csv") == content(tmp_path / "local.csv")


def test_errors_come_back_as_they_do_here(source, client, tmp_path):
    with pytest.raises(mr.RecordError, match=r"a.csv, line 2: 'user"):
        mr.date_count(source, tmp_path / "out", column="who", client=client)
    with pytest.raises(mr.UserCodeError, match="ZeroDivisionError"):
        mr.Job(map=by_user, reduce=lambda key, values: 1 / 0).run(source, client=client)
    assert not os.listdir(tmp_path)


def test_a_worker_that_cannot_see_the_input(client, file):
    inputs = mr.inputs(file("a"))
    file("a").unlink()
    with pytest.raises(mr.WorkerError, match=r"cannot see .*input.txt"):
        mr.word_count(inputs, client=client)


def test_a_worker_with_another_version(client, monkeypatch):
    monkeypatch.setattr("fastmr.runners.dask.sizing.__version__", "0.0")
    with pytest.raises(mr.WorkerError, match="install the same"):
        mr.word_count(iter(["a"]), client=client)


def test_an_adaptive_cluster_starts_from_nothing_and_a_closed_client_is_an_error():
    with start_cluster(n_workers=0, processes=False) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="50ms")
        with Client(cluster, set_as_default=False) as client:
            result, unread = (mr.word_count(iter(["a a"]), client=client) for _ in range(2))
            assert list(result) == [("a", 2)]
        for use in (partial(list, unread), partial(mr.word_count, iter(["a"]), client=client)):
            with pytest.raises(mr.WorkerError, match="closed"):
                use()


def test_the_command_line_takes_a_scheduler(client, file):
    command = ["-m", "fastmr", "word-count", file("a a"), "--scheduler", client.scheduler.address]
    assert subprocess.check_output([sys.executable, *command]) == b"a\t2\n"


def die_once(marker, phase):
    """Makes the worker that first finishes this phase's work die before it can report."""
    from fastmr.runners.dask import worker as cluster_worker

    real = cluster_worker.fingerprint_of

    def fingerprint(results):
        if any(result.counts[phase] for result in results) and not os.path.exists(marker):
            open(marker, "w").close()
            os._exit(1)
        return real(results)

    cluster_worker.fingerprint_of = fingerprint


@pytest.mark.parametrize(
    ("name", "phase", "outputs"),
    [
        ("lines", "records_read", "stored"),
        ("lines", "groups", "held"),
        ("tags", "groups", "held"),
        ("tags", "groups", "stored"),
        ("python.tsv", "groups", "held"),
        ("translated.tsv", "records_read", "held"),
    ],
    indirect=["outputs"],
)
def test_a_worker_killed_in_map_or_reduce(name, phase, outputs, source, tmp_path):
    """It has a cluster of its own, as Dask does not always bring the worker back."""
    with start_cluster(n_workers=2) as cluster, Client(cluster) as client:
        client.run(die_once, str(tmp_path / "died"), phase)
        assert_as_local(JOBS[name], source, tmp_path, name, client=client, split_size=40_000)
    assert (tmp_path / "died").exists()
