"""Cleans up after a process that is killed, since its children would run on without it."""

from __future__ import annotations

import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

# Each line lists the process groups that are alive. The input ends when its writer dies.
_SCRIPT = 'while read -r line; do groups=$line; done; kill -KILL $groups; rm -rf -- "$1"'


class Reaper:
    """A shell that, if this process dies, kills the guarded groups and removes `folder`."""

    def __init__(self, folder: str) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, "fastmr-reaper", folder],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._pipe: IO[bytes] = self._shell.stdin  # type: ignore[assignment]
        self._leaders, self._lock = set[int](), threading.Lock()

    @contextmanager
    def guarding(self, leader: int) -> Iterator[None]:
        """Guard the group that this process leads."""
        self._toggle(leader)
        try:
            yield
        finally:
            self._toggle(leader)

    def close(self) -> None:
        """Dismiss the shell before its input ends, so that it does nothing."""
        with self._lock:
            self._shell.kill()
            self._shell.wait()
            self._pipe.close()

    def _toggle(self, leader: int) -> None:
        with self._lock:
            self._leaders ^= {leader}
            if not self._pipe.closed:
                self._pipe.write(b" ".join(b"-%d" % pid for pid in self._leaders) + b"\n")
