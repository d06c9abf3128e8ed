"""Streaming jobs on a real Dask cluster, on loopback, against the same jobs run locally."""

import gzip
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from distributed import Client

import fastmr as mr
from fastmr.hadoop.arguments import parse_arguments
from tests.runners.test_cluster import content, start_cluster

pytestmark = [pytest.mark.whole_process, pytest.mark.xdist_group("cluster")]

SPLITS = "-D mapred.max.split.size=600000"
GZIP = "-D mapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec"
SCRIPTS = {
    "count.sh": "cat; echo reporter:counter:tasks,$mapreduce_task_ismap,1 >&2",
    "sum.sh": """exec awk '{n[$1] += $2} END {for (k in n) print k "\\t" n[k]}'""",
    "typed.sh": """exec awk '{print "LongValueSum:" $0; print "UniqValueCount:u" $0}'""",
    # It reports, prints, and then kills its worker, in the first attempt of task $1 ("m_000002").
    "kill.sh": """cat; echo reporter:counter:tasks,$mapreduce_task_ismap,1 >&2
        case $mapreduce_task_id in *$1) mkdir $PIDS.$1 2>&- || exit 0
            echo $$ >> $PIDS; kill -KILL $PPID; exec sleep 600
        esac""",
    "hang.sh": "echo $$ >> $PIDS; exec sleep 600",
    # The first task fails once another has started to hang.
    "fail.sh": """[ $mapreduce_task_partition = 0 ] || exec sh hang.sh
        until [ -s $PIDS ]; do sleep 0.05; done; exit 3""",
}


@pytest.fixture(scope="module")
def client():
    with start_cluster(n_workers=2, threads=8) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def job_flags(tmp_path_factory):
    """The input and the scripts."""
    folder, scripts = tmp_path_factory.mktemp("in"), tmp_path_factory.mktemp("scripts")
    text = "".join(f"key{n * 7919 % 5000}\t{n % 1000}\n" for n in range(150_000))
    (folder / "a.txt").write_text(text)
    (folder / "b.gz").write_bytes(gzip.compress(text[:50_000].encode()))
    (folder / "empty").touch()
    for name, script in SCRIPTS.items():
        (scripts / name).write_text(f"#!/bin/sh\n{script}\n")
    return f"-input {folder} {SPLITS} -files {','.join(map(str, scripts.iterdir()))}"


@pytest.fixture
def pids(tmp_path_factory):
    """Where children note their process ids."""
    return tmp_path_factory.mktemp("pids") / "pids"


def stream(flags, output, client=None):
    counters = mr.streaming(
        **parse_arguments([*shlex.split(flags), "-output", str(output)]), client=client
    )
    assert os.listdir(output.parent) == [output.name]
    return content(output), counters


def assert_as_local(flags, folder, client):
    found = stream(flags, folder / "cluster/out", client)
    assert found == stream(flags, folder / "local/out")
    return found


def wait_until(is_done):
    deadline = time.monotonic() + 30
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def have_ended(pids):
    """An orphan may stay a zombie, where nothing reaps it."""
    for pid in pids.read_text().split():
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE:
                return False
    return True


@pytest.mark.parametrize(
    "flags",
    [
        "-mapper count.sh -reducer NONE",
        "-mapper count.sh -reducer count.sh -numReduceTasks 3",
        "-mapper count.sh -combiner sum.sh -reducer sum.sh -numReduceTasks 2",
        "-mapper typed.sh -reducer aggregate -numReduceTasks 2",
        f"-mapper cat -D mapred.output.compress=true {GZIP}",
        "-mapper 'sed -n /^key777/p' -reducer count.sh -numReduceTasks 12",
        "-mapper 'sed d' -reducer count.sh",
    ],
)
def test_a_cluster_gives_the_local_parts_and_counters(flags, job_flags, client, tmp_path):
    assert_as_local(f"{job_flags} {flags}", tmp_path, client)


def test_files_are_shipped_and_the_clients_environment_is_not(client, file, tmp_path, monkeypatch):
    monkeypatch.setenv("ONLY_HERE", "secret")
    (tmp_path / "lib/deep").mkdir(parents=True)
    (tmp_path / "lib/deep/data").symlink_to(file("shipped\n", "data"))
    script = (
        '#!/bin/sh\ncat alias/deep/data; echo "$GIVEN,$ONLY_HERE"; cd -P alias; pwd; echo said >&2'
    )
    file(script, "lib/run").chmod(0o755)
    flags = f"-input {file('a')} -files {tmp_path}/lib#alias -mapper alias/run -reducer NONE"
    parts, _ = stream(f"{flags} -cmdenv GIVEN=yes", tmp_path / "cluster/out", client)
    data, variables, copy = parts["part-00000"].decode().split()
    assert (data, variables) == ("shipped", "yes,")
    assert not Path(copy).is_relative_to(tmp_path)
    assert any(
        line.endswith("said") for log in client.get_worker_logs().values() for _, line in log
    )
    wait_until(lambda: not os.path.exists(copy))


@pytest.mark.parametrize(
    "flags",
    [
        "-mapper \"sh -c 'echo last words >&2; exit 3'\"",
        "-mapper cat -combiner \"sh -c 'wc; exit 4'\"",
        "-mapper cat -reducer 'sleep 600' -D mapred.task.timeout=500",
        "-mapper cat -reducer no-such-program",
    ],
)
def test_errors_are_the_local_ones(flags, client, file, tmp_path):
    errors = []
    for where in (client, None):
        with pytest.raises((mr.UserCodeError, mr.JobError)) as raised:
            stream(f"-input {file('a')} {flags}", tmp_path / "out", where)
        errors.append((raised.type, str(raised.value)))
    assert errors[0] == errors[1]
    assert os.listdir(tmp_path) == ["input.txt"]


def test_a_pipe_is_refused(client, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(mr.JobError, match="is a pipe"):
        mr.streaming(tmp_path / "pipe", tmp_path / "out", mapper="cat", client=client)


def test_a_failure_ends_the_other_children(job_flags, client, pids, tmp_path):
    """Each task has a thread, so the one that fails never waits behind one that hangs."""
    flags = f"{job_flags} -mapper fail.sh -reducer NONE -cmdenv PIDS={pids}"
    with pytest.raises(mr.UserCodeError, match="status 3"):
        stream(flags, tmp_path / "out", client)
    wait_until(lambda: have_ended(pids))
    assert not os.listdir(tmp_path)


def test_ctrl_c_on_the_command_line_ends_the_children(job_flags, client, pids, tmp_path):
    flags = f"{job_flags} -output out -mapper hang.sh -cmdenv PIDS={pids}"
    command = f"-m fastmr streaming {flags} --scheduler {client.scheduler.address}".split()
    with subprocess.Popen([sys.executable, *command], cwd=tmp_path) as process:
        wait_until(lambda: pids.exists() and pids.read_text())
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    wait_until(lambda: have_ended(pids))
    assert not os.listdir(tmp_path)


def test_workers_killed_in_map_and_in_reduce(job_flags, pids, tmp_path):
    """It has a cluster of its own, as Dask does not always bring a worker back."""
    programs = "-mapper 'kill.sh m_000002' -reducer 'kill.sh r_000001' -numReduceTasks 3"
    with start_cluster(n_workers=3) as cluster, Client(cluster) as client:
        _, counters = assert_as_local(
            f"{job_flags} {programs} -cmdenv PIDS={pids}", tmp_path, client
        )
    assert counters["tasks"] == {"false": 3, "true": 5}
    assert len(pids.read_text().split()) == 2
    wait_until(lambda: have_ended(pids))
