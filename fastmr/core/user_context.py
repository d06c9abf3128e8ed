"""What the user's Python code may ask of the run that calls it."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import SupportsIndex

from fastmr.errors import JobError, bad_option


@dataclass(frozen=True, order=True)
class UserCounter:
    """It holds only a name, so it may be made anywhere, and sent to any worker."""

    name: str

    def add(self, n: SupportsIndex = 1) -> None:
        if (context := _CURRENT.get()) is None:
            raise JobError(
                "a counter counts only while a job calls a mapper, combiner or reducer, and in "
                "the thread that it calls it in"
            )
        context.counts[self.name] += operator.index(n)


def counter(name: str) -> UserCounter:
    """A total that mappers, combiners and reducers `add` to. It ends in `counters["user"]`."""
    if not isinstance(name, str):
        raise bad_option("name", "a string", name)
    return UserCounter(name)


def current_file() -> str:
    """In a mapper, the path of the record's file."""
    context = _CURRENT.get()
    if context is None or context.current_file is None:
        raise JobError("current_file() is for a mapper; in an expression, use filename()")
    return context.current_file()


class UserContext:
    """One task's side of those calls.

    Its counts leave with each split's result, so they are dropped with any work that is redone.
    """

    def __init__(self) -> None:
        self.counts = defaultdict[str, int](int)
        self.current_file: Callable[[], str] | None = None

    @contextmanager
    def calling(self, current_file: Callable[[], str] | None = None) -> Iterator[None]:
        """A combiner is called within a mapper's batch, so these blocks nest."""
        outer, self.current_file, token = self.current_file, current_file, _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)
            self.current_file = outer

    def take_counts(self) -> dict[UserCounter, int]:
        counts = {UserCounter(name): count for name, count in self.counts.items()}
        self.counts.clear()
        return counts


_CURRENT = ContextVar[UserContext | None]("fastmr", default=None)
