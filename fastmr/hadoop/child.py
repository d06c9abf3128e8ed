"""One of the user's programs as a child process, which cannot hang the run."""

from __future__ import annotations

import logging
import math
import re
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from io import FileIO
from typing import IO, Any, NamedTuple

from fastmr.core import _system, system
from fastmr.errors import UserCodeError, printable
from fastmr.hadoop.counters import Counts, HadoopCounter
from fastmr.output.base import Write
from fastmr.storage.sources import Blocks
from fastmr.storage.targets import write_all

Feeder = Callable[[Write], object]  # writes all of a child's input

PIPE_SIZE = 1 << 20
BLOCK = 1 << 18  # of its output
LAST_LINES = 10
_REPORT = re.compile(rb"^reporter:(?:counter:([^,\n]*),([^,\n]*), *(-?\d+)\s*?|status:.*)\n", re.M)

# Held to start a process, and to write a program. A process that started meanwhile would hold
# the file open for an instant, and running it then fails with "Text file busy".
SPAWNING = threading.Lock()


class ChildOptions(NamedTuple):
    environment: Mapping[str, str]
    timeout: float  # seconds of silence; 0 is for ever
    checks_status: bool


class Child:
    def __init__(
        self,
        name: str,
        command: list[str],
        cwd: str | None,
        options: ChildOptions,
        log: logging.Logger,
    ) -> None:
        self._name, self._options, self._log = name, options, log
        pipes: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | {"bufsize": 0}
        try:
            with SPAWNING:
                self._process = subprocess.Popen(
                    command, env=options.environment, cwd=cwd, start_new_session=True, **pipes
                )
        except OSError as error:
            raise UserCodeError(
                f"{name!r} could not be started ({error.strerror}): "
                "its first line must name an interpreter, as #!/usr/bin/env python3 does"
            ) from None
        self.pid = self._process.pid
        self.counts = Counts()  # that it has reported
        self._stdin: IO[bytes] = self._process.stdin  # type: ignore[assignment]
        self._stdout: FileIO = self._process.stdout  # type: ignore[assignment]
        self._stderr: IO[bytes] = self._process.stderr  # type: ignore[assignment]
        self._threads: list[threading.Thread] = []
        self._last_lines: deque[bytes] = deque(maxlen=LAST_LINES)
        self._heard, self._fed = time.monotonic(), 0
        self._fault = ""  # other than its exit status
        self._timed_out, self._output_ended = False, threading.Event()
        self._feed_error: BaseException | None = None

    def output(self, feed: Feeder) -> Blocks:
        for pipe in (self._stdin, self._stdout):
            _system.widen_pipe(pipe.fileno())
        for call in (partial(self._feed, feed), self._listen, self._watch):
            self._threads.append(threading.Thread(target=call, name="fastmr", daemon=True))
            self._threads[-1].start()
        yield from self._blocks()
        self._output_ended.set()
        self._threads[-1].join()
        self.close()
        if self._feed_error:
            raise self._feed_error
        status = self._process.returncode
        if self._timed_out or (self._options.checks_status and (status or self._fault)):
            raise UserCodeError(self._failure(status))

    def kill(self) -> None:
        system.kill_group(self.pid)

    def close(self) -> None:
        if not self._stdout.closed:
            self.kill()
            self._stdout.close()
            self._process.wait()
            self._output_ended.set()
            for thread in self._threads:
                thread.join(timeout=5)  # a daemon that left the group may hold a pipe

    def _blocks(self) -> Blocks:
        """Its output in blocks of one size, so that a task that runs again has the same splits."""
        block, filled = memoryview(bytearray(BLOCK)), 0
        while size := self._stdout.readinto(block[filled:]):
            self._heard, filled = time.monotonic(), (filled + size) % BLOCK
            if not filled:
                yield bytes(block)
        if filled:
            yield bytes(block[:filled])

    def _feed(self, feed: Feeder) -> None:
        try:
            with self._stdin:
                feed(self._write)
        except BrokenPipeError:
            self._fault = self._fault or "stopped reading its input, and "
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout=2 if self._options.checks_status else None)
                return
            self.kill()
        except BaseException as error:
            self._feed_error = error
            self.kill()

    def _write(self, data: Any) -> None:
        """Whether a pipe's worth gets in before the child has gone is a race, so it is forgiven."""
        self._fed += len(data)
        try:
            write_all(self._stdin, data)
        except BrokenPipeError:
            if self._fed > PIPE_SIZE:
                raise
        self._heard = time.monotonic()

    def _listen(self) -> None:
        rest = b""
        with self._stderr:
            while block := self._stderr.read(1 << 16):
                self._heard = time.monotonic()
                lines, newline, rest = (rest + block).rpartition(b"\n")
                self._take_lines(lines + newline)
                if len(rest) > 1 << 16:
                    self._take_lines(rest + b"\n")
                    rest = b""
        self._take_lines(rest and rest + b"\n")

    def _take_lines(self, lines: bytes) -> None:
        for group, name, amount in _REPORT.findall(lines):
            if amount:
                names = (text.decode(errors="replace").strip() for text in (group, name))
                self.counts[HadoopCounter(group=next(names), name=next(names))] += int(amount)
        others = _REPORT.sub(b"", lines).splitlines()
        self._last_lines += others[-LAST_LINES:]
        if others and self._log.isEnabledFor(logging.INFO):
            self._log.info("%s", "\n".join(map(_shown, others)))

    def _watch(self) -> None:
        """Kill a child that has gone silent, and whatever a failed one leaves holding its pipes."""
        timeout = self._options.timeout or math.inf
        while self._process.poll() is None or not self._output_ended.is_set():
            if time.monotonic() - self._heard > timeout:
                self._fault = f"was silent for mapreduce.task.timeout, {timeout:g} s, and "
                self._timed_out = True
            if self._timed_out or self._process.returncode:
                self.kill()
            # Its output ends just before it does, so only then is it worth a closer look.
            if self._output_ended.wait(0.1):
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(0.1)

    def _failure(self, status: int) -> str:
        ending = (
            f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
        )
        said = " | ".join(_shown(line[:300]) for line in self._last_lines)
        return f"{self._name!r} {self._fault}{ending}" + (said and f"; its stderr ended: {said}")


def _shown(line: bytes) -> str:
    return printable(line.decode(errors="backslashreplace").expandtabs())
