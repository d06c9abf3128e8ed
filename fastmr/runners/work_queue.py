"""Hands out splits to threads as they ask, and puts their results back in order."""

import heapq
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import repeat
from typing import Any, Generic, NamedTuple, TypeVar

from fastmr.exchange.store import Cancelled
from fastmr.execution.runner import OnDone
from fastmr.formats.base import SplitStream

T = TypeVar("T")

IDLE_SPLIT = 32 << 10  # bytes; a pipe that gives fewer at a time is waiting for more


class Claim(NamedTuple):
    """One step along a stream: a split or, if that is None, the stream's end or its failure."""

    stream: int
    index_in_stream: int
    split: Any
    error: Exception | None = None

    @property
    def position(self) -> tuple[int, int]:
        return self.stream, self.index_in_stream


class WorkQueue:
    """Hands out the splits of the earliest stream that no other thread is waiting on."""

    def __init__(self, streams: Iterable[SplitStream[Any]], on_done: OnDone) -> None:
        self._streams, self._on_done = list(streams), on_done
        self._started: dict[int, Iterator[Any]] = {}
        self._taken = [0] * len(self._streams)
        self._idle = list(range(len(self._streams)))  # a heap of the streams that no thread is in
        self._end, self._busy = len(self._streams), 0
        self._changed = threading.Condition()
        self._is_cancelled = self._is_stopped = False
        # Makes a call on the thread that started the run, as the user's objects may need.
        self.in_caller: Callable[[Callable[[], Any]], Any] = lambda call: call()

    def claims(self, most: int | None = None) -> Iterator[Claim]:
        """One thread's claims. It has done with each when it asks for the next."""
        for _ in repeat(None) if most is None else range(most):
            if (number := self._acquire()) is None:
                return
            claim, is_idle = self._claim(number)
            if not is_idle:
                self._release(number, has_more=claim.split is not None)
            yield claim
            if self._on_done and claim.split is not None:
                self.in_caller(partial(self._on_done, claim.split.stored_size))
            if is_idle:
                self._release(number, has_more=True)

    def _claim(self, number: int) -> tuple[Claim, bool]:
        """The next claim, and whether its source seems idle.

        The caller's thread must not wait on that source while the split may yet end the run.
        """
        if not self._streams[number].needs_caller_thread:
            return self._advance(number), False
        claim: Claim = self.in_caller(partial(self._advance, number))
        return claim, claim.split is not None and claim.split.size < IDLE_SPLIT

    def _advance(self, number: int) -> Claim:
        index = self._taken[number]
        self._taken[number] += 1
        try:
            if index == 0:
                self._started[number] = self._streams[number].start()
            split = next(self._started[number], None)
        except Exception as error:
            return Claim(number, index, None, error)
        if split is None:
            del self._started[number]
        return Claim(number, index, split)

    def _acquire(self) -> int | None:
        with self._changed:
            while not self._is_cancelled:
                if self._idle and self._idle[0] < self._end:
                    self._busy += 1
                    return heapq.heappop(self._idle)
                if not self._busy or self._is_stopped:
                    self._changed.notify_all()
                    return None
                self._changed.wait()
        raise Cancelled

    def _release(self, number: int, has_more: bool) -> None:
        with self._changed:
            self._busy -= 1
            if has_more:
                heapq.heappush(self._idle, number)
            self._changed.notify()  # waking every thread would cost more than the split

    def stop_at(self, stream: int) -> None:
        """Give out only what comes before a failure, which may hold an earlier one."""
        with self._changed:
            self._end = min(self._end, stream)
            self._is_stopped = True
            self._changed.notify_all()

    def cancel(self) -> None:
        with self._changed:
            self._is_cancelled = True
            self._changed.notify_all()

    def close(self) -> None:
        for splits in list(self._started.values()):
            with suppress(AttributeError, ValueError):  # not a generator, or still running
                splits.close()  # type: ignore[attr-defined]


class ReorderBuffer(Generic[T]):
    """Gives results to `consume` in input order, on whichever thread finds them due.

    The other threads leave theirs and go on, until `least` results and `room` bytes of input wait.
    """

    def __init__(self, consume: Callable[[Any, T], bool], least: int, room: int) -> None:
        self._consume, self._least, self._room = consume, least, room
        self._waiting: defaultdict[tuple[int, int], deque[tuple[Claim, T | None]]] = defaultdict(
            deque
        )
        self._count = self._size = 0  # of the results that wait
        self._due, self._is_draining, self.is_stopped = (0, 0), False, False
        self._changed = threading.Condition()

    def put(self, claim: Claim, result: T | None) -> None:
        """Add one of a claim's results, or None after its last."""
        with self._changed:
            while result is not None and not self.is_stopped and self._must_wait(claim):
                self._changed.wait()
            self._waiting[claim.position].append((claim, result))
            self._tally(claim, result, 1)
            if self._is_draining:
                return
            self._is_draining = True
        while due := self._take_due():
            claim, result = due
            if claim.error:
                raise claim.error
            if result is not None and not self._consume(claim.split, result):
                self.stop()

    def _must_wait(self, claim: Claim) -> bool:
        is_full = self._count >= self._least and self._size >= self._room
        return claim.position in self._waiting or (is_full and claim.position != self._due)

    def _tally(self, claim: Claim, result: T | None, sign: int) -> None:
        if result is not None:
            self._count, self._size = self._count + sign, self._size + sign * claim.split.size

    def _take_due(self) -> tuple[Claim, T | None] | None:
        with self._changed:
            if self.is_stopped or self._due not in self._waiting:
                self._is_draining = False
                return None
            claim, result = due = self._waiting[self._due].popleft()
            if not self._waiting[self._due]:
                del self._waiting[self._due]
            if result is None:
                stream, index = self._due
                self._due = (stream + 1, 0) if claim.split is None else (stream, index + 1)
            self._tally(claim, result, -1)
            self._changed.notify_all()
            return due

    def stop(self) -> None:
        with self._changed:
            self.is_stopped = True
            self._changed.notify_all()
