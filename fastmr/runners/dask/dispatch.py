"""Submits tasks to a cluster, and keeps track of the outputs that they leave there."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count, cycle, groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

from fastmr.core.settings import Settings
from fastmr.exchange.shuffle import Partition
from fastmr.exchange.store import IN_MEMORY
from fastmr.execution.runner import OnDone
from fastmr.execution.task import TaskResult
from fastmr.formats.base import SplitStream
from fastmr.runners.dask import worker
from fastmr.runners.dask.client import dask_errors, result_of, submit
from fastmr.runners.dask.shuffle import RemoteOutput, RemoteShuffleIndex
from fastmr.runners.dask.sizing import Capacity
from fastmr.runners.dask.transfer import Outlet
from fastmr.runners.serialize import pickled
from fastmr.storage.scratch import ScratchDir
from fastmr.version import __version__

PENDING_PER_SLOT = 8  # tasks that the scheduler is given ahead of their turn


class _Pending(NamedTuple):
    future: Any
    reply: Any  # a future too: the same, unless that one may hold outputs
    size: int  # of its splits, as they are stored


class Dispatcher:
    def __init__(
        self, client: Any, capacity: Capacity, settings: Settings, folder: ScratchDir | None
    ) -> None:
        self._client, self._capacity, self._settings = client, capacity, settings
        self._folder = folder
        self._numbers = count(IN_MEMORY - 1, -1)
        self._threads = cycle(capacity.threads)

    def run(
        self, calls: Iterable[tuple[Any, Sequence[Any]]], tasks: int | None, on_done: OnDone = None
    ) -> list[TaskResult[Any]]:
        """Run each sent task on its splits, up to a bad record. The stage has about `tasks`."""
        submitted = (self._submit(*call, number, tasks) for number, call in enumerate(calls))
        # Without a folder Dask may spill the outputs, so all their cuts must be known at once.
        ahead = PENDING_PER_SLOT * self._capacity.slots if self._folder else None
        pending, results = deque[_Pending](), list[TaskResult[Any]]()
        try:
            pending.extend(islice(submitted, ahead))
            while pending:
                results += self._adopt(pending[0])
                size = pending.popleft().size
                if results[-1].bad_record:  # what follows it cannot hold an earlier one
                    break
                if on_done:
                    on_done(size)
                pending.extend(islice(submitted, 1))
        finally:
            if pending:
                with dask_errors():
                    self._client.cancel([f for one in pending for f in (one.future, one.reply)])
        return results

    def source_of(self, split: object) -> RemoteShuffleIndex | None:
        """The exchange of a split whose rows are on this cluster."""
        if isinstance(split, Partition) and isinstance(split.source, RemoteShuffleIndex):
            return split.source if split.source.client is self._client else None
        return None

    def release(self, index: RemoteShuffleIndex) -> None:
        if index.folder:
            with suppress(OSError):  # they will go with the folder
                index.folder.files.remove(index.stored_files())

    def close(self, keeps_outputs: bool) -> None:
        """If it keeps them, the folder lasts for as long as a result has rows in it."""
        if self._folder and not keeps_outputs:
            self._folder.close()
        self._folder = None

    def _submit(self, task: Any, splits: Sequence[Any], number: int, tasks: int | None) -> _Pending:
        cuts, outlet = list[Any](), self._outlet(splits, self._capacity.room_to_hold(number, tasks))
        pieces = list(self._pieces(splits, cuts))
        given = worker.Assignment(pieces, outlet, self._capacity.retained, self._settings.temp_dir)
        execute = worker.execute if outlet.room else worker.execute_and_reply
        arguments = (__version__, pickled(given), task, *cuts)
        future = submit(self._client, "task", execute, *arguments, **self._scheduling(number))
        reply = submit(self._client, "reply", itemgetter(0), future) if outlet.room else future
        return _Pending(future, reply, sum(split.stored_size for split in splits))

    def _scheduling(self, number: int) -> dict[str, object]:
        """Tasks start in the order in which they are awaited.

        The first round is spread by a hint, as Dask would put all of it beside the sent task.
        """
        options: dict[str, object] = {"priority": -number}
        if number < self._capacity.slots:
            options |= {"workers": [next(self._threads)], "allow_other_workers": True}
        return options

    def _outlet(self, splits: Sequence[Any], room: int) -> Outlet:
        """What comes of stored rows is stored: Dask could not compute it again once those go."""
        block = self._settings.budget.block
        if self._folder is None:
            return Outlet(None, sys.maxsize, block)
        reads_stored = any(source and source.folder for source in map(self.source_of, splits))
        return Outlet(self._folder.files, 0 if reads_stored else room, block)

    def _pieces(self, splits: Sequence[Any], cuts: list[Any]) -> Iterator[object]:
        """Rows that are on the cluster stay there, and a worker starts a stream itself."""
        for source, neighbours in groupby(splits, self.source_of):
            if source:
                yield source.fetch(list(neighbours), cuts)
            else:
                yield from (
                    s if isinstance(s, SplitStream) else s.portable() or s for s in neighbours
                )

    def _adopt(self, pending: _Pending) -> list[TaskResult[Any]]:
        """Wait for a task, and point its segments at what keeps them for as long as they last."""
        results: list[TaskResult[Any]] = result_of(pending.reply)
        for writer in (writer for writer in worker.writers_of(results) if writer.segments):
            number, location = next(self._numbers), writer.owners[IN_MEMORY]
            if location.is_held:
                owner = RemoteOutput(
                    location, number, pending.future, worker.fingerprint_of(results)
                )
            else:
                owner = RemoteOutput(location, number, folder=self._folder)
            writer.segments = [segment._replace(file=number) for segment in writer.segments]
            writer.owners = {number: owner}
        return results
