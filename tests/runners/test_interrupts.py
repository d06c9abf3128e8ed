"""An interrupted run ends at once, keeps the old output, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest

import fastmr as mr
from tests.support import open_files, run_script, script


@pytest.mark.whole_process
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("workers", [1, 2])
def test_a_failed_allocation(output, workers):
    printed = run_script(
        f"""
        import itertools, resource, sys
        import fastmr as mr

        size = int(open("/proc/self/statm").read().split()[0]) * 4096 + (60 << 20)
        resource.setrlimit(resource.RLIMIT_AS, (size, size))
        lines = (f"{{n:01000}}" for n in itertools.count())
        try:
            mr.dedupe(lines, sys.argv[1], overwrite=True, memory="8GB", workers={workers})
        except mr.OutOfMemoryError as error:
            print(error)
        """,
        output,
    )
    assert "memory=" in printed


@pytest.mark.parametrize(
    "phase",
    [
        "fastmr.formats.text.scan.TextScanner.read",
        "fastmr.execution.final_aggregate.push_unsorted",
        "fastmr.storage.targets.StagingDir.write",
    ],
)
def test_ctrl_c_stops_any_phase(phase, source, output, monkeypatch):
    """The run is held in one phase, as by a slow disk, and must end without being let go."""
    let_go, once, before = threading.Event(), threading.Lock(), open_files()

    def stall(*_):
        if once.acquire(blocking=False):
            os.kill(os.getpid(), signal.SIGINT)
        assert let_go.wait(60)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(phase, stall)
        mr.word_count(source, output, overwrite=True, workers=2, memory="8MB")
    let_go.set()
    for thread in threading.enumerate():
        if thread.name == "fastmr":
            thread.join()
    assert open_files() <= before


@pytest.mark.whole_process
def test_ctrl_c_stops_python_workers(source, tmp_path):
    code = """
        import os, sys, time
        import fastmr as mr

        def mapper(line):
            print(os.getpid(), flush=True)
            time.sleep(600)

        mr.Job(map=mapper, reduce=mr.sum()).run(sys.argv[1], workers=2)
        """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(script(code, source), **pipes) as process:
        worker = int(process.stdout.readline())
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


@pytest.mark.whole_process
def test_a_failure_kills_what_workers_started_with_no_psutil_or_pgrep(source):
    """`run_script` returns only once every process that shares its output has ended."""
    printed = run_script(
        """
        import os, subprocess, sys, warnings
        import fastmr as mr

        sys.modules["psutil"], os.environ["PATH"] = None, ""
        warnings.simplefilter("error")

        def mapper(line):
            subprocess.Popen([sys.executable, "-c", "import time; time.sleep(150)"])
            raise ValueError("boom")

        try:
            mr.Job(map=mapper).run(sys.argv[1], workers=2)
        except mr.UserCodeError as error:
            print(error)
        """,
        source,
    )
    assert "boom" in printed


@pytest.mark.whole_process
@pytest.mark.parametrize(
    ("harm", "status", "said"),
    [
        ("os.kill(worker, 9)", 1, "WorkerError"),
        ("os.kill(worker, 2), os.kill(os.getpid(), 2)", -signal.SIGINT, "KeyboardInterrupt"),
        ("threading.Timer(0.03, os.kill, [os.getpid(), 9]).start()", -signal.SIGKILL, ""),
    ],
)
def test_a_death_while_workers_start_ends_them_all(harm, status, said, source):
    code = f"""
        import os, sys, threading, time
        import fastmr as mr
        from fastmr.core import system

        def start(*arguments, real=system.start_group):
            process = real(*arguments)
            worker = process.pid
            {harm}
            return process

        system.start_group, more_than_a_pipe_holds = start, bytes(1 << 20)
        job = mr.Job(map=lambda line: time.sleep(90) or more_than_a_pipe_holds)
        job.run(sys.argv[1], workers=2)
        """
    done = subprocess.run(script(code, source), capture_output=True, text=True, timeout=60)
    assert done.returncode == status and said in done.stderr
