"""Each fault ends in a clear error, keeps the old output, and leaves nothing behind."""

import errno
import fcntl
import os
import signal
import stat
import subprocess
import threading
import time
from contextlib import nullcontext

import pytest

import fastmr as mr
from tests.support import OLD_OUTPUT, open_files, run_script, script


def test_an_existing_output_is_refused_before_any_work(output):
    def lines():
        yield "first"
        raise AssertionError("the input was read")

    with pytest.raises(FileExistsError, match="overwrite=True"):
        mr.word_count(lines(), output)


@pytest.mark.whole_process
@pytest.mark.parametrize(("memory", "place"), [(None, "outputs"), ("1MB", "temp_dir=")])
def test_a_failed_write(source, output, memory, place):
    printed = run_script(
        f"""
        import os, resource, sys
        import fastmr as mr

        folder = os.path.dirname(sys.argv[2])
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        before = len(os.listdir("/dev/fd"))
        try:
            mr.word_count(*sys.argv[1:], overwrite=True, memory={memory!r}, temp_dir=folder)
        except OSError as error:
            print(error, len(os.listdir("/dev/fd")) - before)
        """,
        source,
        output,
    )
    assert "too large" in printed and place in printed and printed.endswith(" 0\n")


@pytest.mark.parametrize("call", ["fastmr.core._system.write_at", "os.fsync"])
def test_a_full_disk(call, source, output, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = open_files()
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left"):
        patch.setattr(call, fail)
        mr.word_count(source, output, overwrite=True, memory="8MB", workers=2)
    assert open_files() <= before


def test_a_failure_that_only_an_early_sync_hears_of_fails_the_run(file, output, monkeypatch):
    failures = [OSError(errno.EIO, os.strerror(errno.EIO))]

    def fsync(_):
        if failures and threading.current_thread() is not threading.main_thread():
            raise failures.pop()

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="Input/output"):
        mr.Job().run(file(b"0123456789\n" * 10**6, "in/long"), output, overwrite=True, workers=1)


def test_a_failed_write_waits_for_its_early_sync(file, output, monkeypatch):
    is_syncing, syncers = threading.Event(), []

    def fsync(_):
        syncers.append(threading.current_thread())
        is_syncing.set()
        time.sleep(0.2)

    def write_at(_file, _data, offset):
        if offset > 5 << 20 and is_syncing.wait(10):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr("fastmr.core._system.write_at", write_at)
    with pytest.raises(OSError, match="No space left"):
        mr.Job().run(file(b"0123456789\n" * 10**6, "in/long"), output, overwrite=True, workers=1)
    assert syncers and not any(thread.is_alive() for thread in syncers)


@pytest.mark.whole_process
@pytest.mark.parametrize("moment", ["Store.spill", "StagingDir.write", "os.fsync", "os.chmod"])
def test_sigkill_leaves_the_old_output_and_nothing_to_misread(moment, source, output):
    code = f"""
        import os, sys
        import fastmr as mr
        from fastmr.exchange.store import Store
        from fastmr.storage.targets import StagingDir

        real, folder = {moment}, os.path.dirname(sys.argv[2])
        {moment} = lambda *arguments: (real(*arguments), os.kill(os.getpid(), 9))
        mr.word_count(*sys.argv[1:], overwrite=True, memory="4MB", temp_dir=folder)
        """
    assert subprocess.run(script(code, source, output)).returncode == -signal.SIGKILL
    assert list(mr.Job().run(output.parent)) == [(OLD_OUTPUT.strip(),)]
    mr.word_count(iter(["old"]), output, overwrite=True)  # and this clears what was left


@pytest.mark.parametrize("overwrite", [False, True])
def test_of_two_runs_one_wins_and_the_other_is_told(overwrite, tmp_path):
    def lines():
        yield "first"
        with pytest.raises(mr.OutputExistsError, match="another run"):
            mr.dedupe(iter(["second"]), tmp_path / "out.txt", overwrite=overwrite)
        yield "told"

    mr.dedupe(lines(), tmp_path / "out.txt", overwrite=overwrite)
    assert os.listdir(tmp_path) == ["out.txt"]
    assert (tmp_path / "out.txt").read_text() == "first\ntold\n"


def test_an_output_that_is_or_holds_an_input_is_refused(output, tmp_path):
    (tmp_path / "link").symlink_to(output)
    for source in (output, tmp_path / "link", output.parent, f"file://{output}"):
        with pytest.raises(mr.OutputError, match="holds an input"):
            mr.word_count(source, output, overwrite=True)
    with pytest.raises(mr.OutputError, match="holds an input"):
        mr.word_count(output, on_error=next(output.glob("part*"), output), overwrite=True)


@pytest.mark.parametrize("name", ["mine/notes.txt", "mine/part-00000/notes.txt", "mine"])
def test_overwrite_never_removes_what_is_no_jobs_output(name, file, tmp_path):
    precious = file("precious", name)
    with pytest.raises(mr.OutputError, match="does not replace"):
        mr.word_count(iter(["a"]), tmp_path / "mine", overwrite=True)
    assert precious.read_text() == "precious"


def test_overwrite_replaces_whole_and_keeps_permissions(tmp_path, monkeypatch):
    for can_exchange in (True, False):
        mr.dedupe(iter("abc"), tmp_path / "out", partitions=3, overwrite=True)
        (tmp_path / "out").chmod(0o700)
        if not can_exchange:
            monkeypatch.setattr("fastmr.core._system.exchange", lambda *_: False)
        mr.dedupe(iter("d"), tmp_path / "out", overwrite=True)
        assert sorted(os.listdir(tmp_path / "out")) == ["_SUCCESS", "part-r-00000"]
        assert (tmp_path / "out").stat().st_mode & 0o777 == 0o700


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_replaced_output_keeps_its_owner_and_so_do_its_parts(output):
    def access(path):
        return path.stat().st_uid, path.stat().st_gid, stat.S_IMODE(path.stat().st_mode)

    for path in (output, *output.glob("*")):
        os.chown(path, 1234, 5678)
        path.chmod(0o750)
    mr.word_count(iter(["old"]), output, overwrite=True, partitions=3 if output.is_dir() else 1)
    assert {access(path) for path in (output, *output.glob("*"))} == {(1234, 5678, 0o750)}


def test_a_folder_that_cannot_be_synced_fails_no_run(output, monkeypatch):
    def fsync(file, real=os.fsync):
        if stat.S_ISDIR(os.fstat(file).st_mode):
            raise OSError(errno.EINVAL, "not for folders")
        real(file)

    monkeypatch.setattr(os, "fsync", fsync)
    assert len(mr.word_count(iter(["old"]), output, overwrite=True)) == 1


@pytest.mark.parametrize("overwrite", [False, True])
def test_without_locks_two_runs_leave_each_other_alone(overwrite, tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, "no locks")

    def lines():
        yield from ["first"] * 500_000
        assert any(path.stat().st_size for path in tmp_path.glob(".*/part*"))
        mr.Job().run(iter(["second"]), out)
        yield "last"

    monkeypatch.setattr(fcntl, "flock", flock)
    out = tmp_path / "out.txt"
    with nullcontext() if overwrite else pytest.raises(mr.OutputExistsError):
        mr.Job().run(lines(), out, overwrite=overwrite, workers=1, split_size=1 << 16)
    assert out.read_text() == ("first\n" * 500_000 + "last\n" if overwrite else "second\n")
    assert os.listdir(tmp_path) == ["out.txt"]
