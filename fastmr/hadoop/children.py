"""Starts a job's children in this process, and sees that none outlives the job or the process."""

from __future__ import annotations

import logging
import os
import re
import shutil
import stat
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

from fastmr.errors import JobError
from fastmr.exchange.store import Cancelled
from fastmr.hadoop.child import SPAWNING, Child, ChildOptions, Feeder
from fastmr.hadoop.counters import Counts
from fastmr.hadoop.reaper import Reaper
from fastmr.storage.sources import Blocks

GRACE = 2  # seconds for cancelled work to end
_WORD = re.compile(r""""([^"]*)"|'([^']*)'|([^\s"']+)|(["'])""")


class Children:
    """`files` has the path of each name in `-files`. Working folders are made in `folder`."""

    def __init__(
        self, folder: str, files: Mapping[str, str], options: ChildOptions, log: logging.Logger
    ) -> None:
        self._folder, self._files, self._options, self._log = folder, files, options, log
        self._environment = {**os.environ, **options.environment}
        with SPAWNING:
            self._reaper = Reaper(folder)
        self._on_close: list[Callable[[], None]] = []
        self._changed, self._is_closed = threading.Condition(), False

    def command(self, text: str) -> list[str]:
        """Split at spaces and quotes, as Hadoop does, and find the program."""
        found = _WORD.findall(text)
        if any(unpaired for *_, unpaired in found):
            raise JobError(f"the command {text!r} has a quote that is never closed")
        words = ["".join(groups) for groups in found]
        if not words:
            raise JobError("a command is empty")
        shipped = self._files.get(os.path.normpath(words[0]))
        program = shipped or shutil.which(words[0], path=self._environment.get("PATH")) or words[0]
        if os.path.isfile(program):
            return [self._runnable(os.path.abspath(program)), *words[1:]]
        if os.path.normpath(words[0]).split("/")[0] in self._files:
            return words  # it is in a shipped folder
        if re.fullmatch(r"([a-z_]\w*\.)*[A-Z][\w$]*", text):
            raise JobError(f"{text} is a Java class, and only programs can be run")
        raise JobError(f"the program {words[0]!r} is not in -files, on PATH or in this folder")

    def run(self, text: str, task: Mapping[str, str], feed: Feeder, counts: Counts) -> Blocks:
        """A child's output, while a thread feeds it. What it reports is added to `counts`."""
        options = self._options._replace(environment={**self._environment, **task})
        with self._working_folder() as cwd:
            child = Child(text, self.command(text), cwd, options, self._log)
            with closing(child), self.cancelling(child.kill), self._reaper.guarding(child.pid):
                yield from child.output(feed)
        counts.update(child.counts)

    @contextmanager
    def cancelling(self, cancel: Callable[[], None]) -> Iterator[None]:
        """Within the block, `close` calls this, and the block then fails however it ends."""
        with self._changed:
            self._check()
            self._on_close.append(cancel)
        try:
            yield
        finally:
            with self._changed:
                self._on_close.remove(cancel)
                self._changed.notify_all()
        self._check()

    def close(self) -> None:
        """Cancel whatever still runs, and wait for it to end."""
        with self._changed:
            self._is_closed = True
            for cancel in self._on_close:
                cancel()
            self._changed.wait_for(lambda: not self._on_close, GRACE)
        self._reaper.close()

    def _check(self) -> None:
        if self._is_closed:
            raise Cancelled

    @contextmanager
    def _working_folder(self) -> Iterator[str | None]:
        """A private one with `-files` linked in or, if there are none, this process's own."""
        if not self._files:
            yield None
            return
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            self._link_files(folder)
            yield folder

    def _runnable(self, path: str) -> str:
        """A script without its run bit runs from a copy. Its siblings are linked beside that."""
        if os.access(path, os.X_OK):
            return path
        folder = tempfile.mkdtemp(dir=self._folder)
        with SPAWNING:
            copy = shutil.copy(path, folder)
        os.chmod(copy, stat.S_IRWXU)
        self._link_files(folder)
        return str(copy)

    def _link_files(self, folder: str) -> None:
        for name, path in self._files.items():
            with suppress(FileExistsError):
                os.symlink(path, os.path.join(folder, name))
